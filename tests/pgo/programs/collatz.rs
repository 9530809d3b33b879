// Iterators, closures and calls that are not inlined, under mangled names.
#[inline(never)]
fn grow(value: u64) -> u64 {
    value.wrapping_mul(3).wrapping_add(1)
}

#[inline(never)]
fn steps(start: u64) -> usize {
    std::iter::successors(Some(start), |&value| Some(if value % 2 == 0 { value / 2 } else { grow(value) }))
        .take_while(|&value| value > 1)
        .count()
}

#[inline(never)]
fn longest(limit: u64) -> usize {
    (1..limit).filter(|start| start % 3 != 0).map(steps).max().unwrap_or(0)
}

fn main() {
    println!("{}", longest(std::env::args().count() as u64 * 1000));
}
