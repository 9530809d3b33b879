// Splits source text into tokens, indexes the words and the pairs of tokens, and prints a summary of the index.
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Token<'a> {
    Word(&'a str),
    Number(u64),
    Text(&'a str),
    Mark(char),
}

fn take_while<'a>(rest: &mut &'a str, keep: impl Fn(char) -> bool) -> &'a str {
    let (taken, left) = rest.split_at(rest.find(|c| !keep(c)).unwrap_or(rest.len()));
    *rest = left;
    taken
}

fn next_token<'a>(rest: &mut &'a str) -> Option<Token<'a>> {
    *rest = rest.trim_start();
    let first = rest.chars().next()?;
    if first.is_ascii_digit() {
        return Some(Token::Number(take_while(rest, |c| c.is_ascii_digit()).parse().unwrap_or(0)));
    }
    if first.is_alphabetic() || first == '_' {
        return Some(Token::Word(take_while(rest, |c| c.is_alphanumeric() || c == '_')));
    }
    *rest = &rest[first.len_utf8()..];
    Some(if first == '"' { Token::Text(take_while(rest, |c| c != '"')) } else { Token::Mark(first) })
}

fn main() {
    let bytes = std::fs::read(std::env::args().nth(1).expect("a file")).expect("a readable file");
    let text = String::from_utf8_lossy(&bytes);
    let mut places: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let mut pairs: HashMap<(Token, Token), u32> = HashMap::new();
    for (number, mut line) in text.lines().enumerate() {
        let tokens: Vec<Token> = std::iter::from_fn(|| next_token(&mut line)).collect();
        for pair in tokens.windows(2) {
            *pairs.entry((pair[0], pair[1])).or_default() += 1;
        }
        for token in tokens {
            if let Token::Word(word) = token {
                places.entry(word.to_lowercase()).or_default().push(number);
            }
        }
    }
    let mut ranked: Vec<_> = pairs.into_iter().map(|(pair, count)| (count, pair)).collect();
    ranked.sort();
    println!("{} {} {}", places.len(), ranked.len(), ranked.last().map_or(0, |top| top.0));
}
