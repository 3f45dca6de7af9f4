use pulldown_cmark::{html, Options, Parser};

fn main() {
    let scale: usize = std::env::args().nth(1).map_or(10, |s| s.parse().unwrap());
    let pieces = ["word ", "other ", "*stress* ", "**strong** ", "`code` ", "[link](/to) ", "&amp; <b> ", "\n", "\n\n# ", "\n- ", "\n\n> ", "\n\n|a|b|\n|-|-|\n|"];
    let mut state = 1u64;
    let text: String = (0..scale * 40_000)
        .map(|_| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            pieces[(state >> 33) as usize % pieces.len()]
        })
        .collect();
    for options in [Options::empty(), Options::ENABLE_TABLES, Options::all()] {
        let mut page = String::new();
        html::push_html(&mut page, Parser::new_ext(&text, options));
        println!("{} {}", page.len(), page.bytes().fold(0u64, |hash, byte| hash.wrapping_mul(31) ^ u64::from(byte)));
    }
}
