// Generics, a trait, a closure and methods, which rustc describes inside their types.
use std::collections::BTreeMap;

enum Parity { Even, Odd }

impl Parity {
    #[inline(never)]
    fn of(n: usize) -> Parity { if n % 2 == 0 { Parity::Even } else { Parity::Odd } }
}

trait Weigh { fn weight(&self) -> usize; }

impl<T: AsRef<str>> Weigh for T {
    #[inline(never)]
    fn weight(&self) -> usize { self.as_ref().bytes().map(|byte| byte as usize).sum() }
}

fn main() {
    let mut counts = BTreeMap::new();
    for word in std::env::args() {
        *counts.entry(matches!(Parity::of(word.weight()), Parity::Even)).or_insert(0) += 1;
    }
    println!("{:?}", counts);
}
