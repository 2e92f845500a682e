//! Text in UTF-8, or in UTF-16 with its mark.

use lockhouse_domain::text::without_bom;

/// The error is the line of the first bad byte, where that is known.
pub fn decode(bytes: Vec<u8>) -> Result<String, Option<usize>> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| match rest.as_chunks() {
        (pairs, []) => char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| None),
        _ => Err(None),
    };
    match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        bytes => match str::from_utf8(bytes) {
            Ok(text) => Ok(without_bom(text).to_owned()),
            Err(cause) => Err(Some(bytes[..cause.valid_up_to()].split(|byte| *byte == b'\n').count())),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marked_encodings_read_alike_and_a_bad_byte_names_its_line() {
        let text = "\u{feff}é😀\n";
        let little = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.into(), little, big] {
            assert_eq!(decode(bytes).as_deref(), Ok("é😀\n"));
        }
        assert_eq!(decode(b"a\nb\xe9\n".to_vec()), Err(Some(2)));
    }
}
