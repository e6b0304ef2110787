//! Reads which LLVM wrote a bitcode file.
//!
//! An older LLVM may refuse newer bitcode, crash on it, or misread it in silence, and the C API
//! does not say who wrote it. The answer is the first record of the file's first block.

pub(super) struct Producer {
    pub(super) major: u32,
    /// Such as `22.1.2-rust-1.95.0-stable`.
    pub(super) version: String,
}

const IDENTIFICATION_BLOCK: u64 = 13;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

pub(super) fn read(bitcode: &[u8]) -> Option<Producer> {
    // The magic number is followed by a block's header: two words, the last one its length.
    let mut bits = Bits { bytes: bitcode, position: 32 };
    (bits.fixed(2)? == 1 && bits.variable(8)? == IDENTIFICATION_BLOCK).then_some(())?;
    let id_width = bits.variable(4)?;
    // LLVM always starts by defining the abbreviation "record 1, an array of char6".
    bits.position = 96 + id_width as usize + 22;

    let text: Vec<u8> = if bits.fixed(id_width)? == 3 {
        // Not abbreviated, since the text has a character that char6 lacks.
        let (_code, length) = (bits.variable(6)?, bits.variable(6)?);
        (0..length).map(|_| u8::try_from(bits.variable(6)?).ok()).collect::<Option<_>>()?
    } else {
        (0..bits.variable(6)?).map(|_| Some(CHAR6[bits.fixed(6)? as usize])).collect::<Option<_>>()?
    };
    let version = String::from_utf8(text).ok()?.strip_prefix("LLVM")?.to_owned();
    Some(Producer { major: version.split('.').next()?.parse().ok()?, version })
}

struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    fn fixed(&mut self, width: u64) -> Option<u64> {
        (0..width.min(32)).try_fold(0, |value, place| {
            let bit = self.bytes.get(self.position / 8)? >> (self.position % 8) & 1;
            self.position += 1;
            Some(value | u64::from(bit) << place)
        })
    }

    /// A number in chunks whose top bit says that another follows. Ours fit in four.
    fn variable(&mut self, width: u64) -> Option<u64> {
        let (more, mut value) = (1 << (width - 1), 0);
        for place in 0..4 {
            let chunk = self.fixed(width)?;
            value |= (chunk & !more) << (place * (width - 1));
            if chunk & more == 0 {
                return Some(value);
            }
        }
        None
    }
}
