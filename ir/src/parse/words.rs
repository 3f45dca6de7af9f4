//! Hash tables of the keywords that most instructions start with. One lookup takes the place of a branch for each letter.

use super::bytes::{self, WORD};

const SLOTS: usize = 256;
const VACANT: u8 = u8::MAX;

/// `N` words of fewer than 16 bytes, each with its meaning.
pub(super) struct WordTable<T, const N: usize> {
    slots: [u8; SLOTS],
    words: [(u128, T); N],
}

const fn slot_of(word: u128) -> usize {
    ((word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
}

impl<T: Copy, const N: usize> WordTable<T, N> {
    pub const fn new(words: &[(T, &[u8])]) -> Self {
        let (mut table, mut index) = (Self { slots: [VACANT; SLOTS], words: [(0, words[0].0); N] }, 0);
        while index < N {
            let (mut padded, (meaning, word)) = ([0; 16], words[index]);
            padded.split_at_mut(word.len()).0.copy_from_slice(word);
            table.words[index] = (u128::from_le_bytes(padded), meaning);
            let mut slot = slot_of(table.words[index].0);
            while table.slots[slot] != VACANT {
                slot = (slot + 1) % SLOTS;
            }
            table.slots[slot] = index as u8;
            index += 1;
        }
        table
    }

    /// The meaning and the end of the word at `at`, if it is in the table.
    #[inline(always)]
    pub fn find(&self, text: &[u8], at: usize) -> Option<(T, usize)> {
        const MASKS: [u128; 17] = {
            let (mut masks, mut length) = ([0; _], 1);
            while length < 16 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let window = bytes::window(text, at);
        let length = bytes::run_length(window, WORD);
        let word = u128::from_le_bytes(window) & MASKS[length];
        let mut slot = slot_of(word);
        loop {
            let &(known, meaning) = self.words.get(usize::from(self.slots[slot]))?;
            if known == word {
                return Some((meaning, at + length));
            }
            slot = (slot + 1) % SLOTS;
        }
    }
}
