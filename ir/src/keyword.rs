//! Enums whose variants are words of the text form, each spelled once for the parser and the printer.

/// Defines an enum with `from_keyword`, `keyword` and `Display`.
macro_rules! keywords {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $visibility enum $name {
            $(#[doc = concat!("Written `", stringify!($text), "`.")] $(#[$variant_meta])* $variant,)*
        }

        impl $name {
            /// Every variant, with its spelling.
            $visibility const KEYWORDS: &[(Self, &'static [u8])] = &[$((Self::$variant, $text)),*];

            /// The variant that the text form spells so.
            #[inline]
            $visibility fn from_keyword(word: &[u8]) -> Option<Self> {
                match word {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// How the text form spells this variant.
            $visibility fn keyword(self) -> &'static str {
                let text: &[u8] = match self {
                    $(Self::$variant => $text,)*
                };
                str::from_utf8(text).expect("keywords are ASCII")
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.keyword())
            }
        }
    };
}

pub(crate) use keywords;
