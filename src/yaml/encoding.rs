//! Text as editors save it.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8WithMark,
    Utf16Little,
    Utf16Big,
}

impl Encoding {
    /// Returns the text without its byte-order mark, or what is wrong with the bytes.
    pub fn decode(mut bytes: Vec<u8>) -> Result<(String, Self), String> {
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            let (pairs, odd) = bytes[2..].as_chunks::<2>();
            let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
            if odd.is_empty()
                && let Ok(text) = String::from_utf16(&units)
            {
                Ok(text)
            } else {
                Err("the file is damaged UTF-16")
            }
        };
        let encoding = match bytes[..] {
            [0xff, 0xfe, ..] => return Ok((utf16(u16::from_le_bytes)?, Self::Utf16Little)),
            [0xfe, 0xff, ..] => return Ok((utf16(u16::from_be_bytes)?, Self::Utf16Big)),
            [1..=0x7f, 0, 1..=0x7f, 0, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => {
                return Err(
                    "the file is UTF-16 without a byte-order mark; save it as UTF-8".into(),
                );
            }
            [0xef, 0xbb, 0xbf, ..] => {
                bytes.drain(..3);
                Self::Utf8WithMark
            }
            _ => Self::Utf8,
        };
        String::from_utf8(bytes)
            .map(|text| (text, encoding))
            .map_err(|error| {
                let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = good.iter().filter(|byte| **byte == b'\n').count() + 1;
                format!("line {line} is not UTF-8; save the file as UTF-8")
            })
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        let units = || std::iter::once(0xfeff).chain(text.encode_utf16());
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithMark => format!("\u{feff}{text}").into(),
            Self::Utf16Little => units().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Big => units().flat_map(u16::to_be_bytes).collect(),
        }
    }
}
