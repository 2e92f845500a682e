//! Types whose JSON and database form is a piece of text.

/// Gives a type with `Display` and `FromStr` that same form in JSON and in the database.
#[macro_export]
macro_rules! text_form {
    ($name:ty) => {
        $crate::text_serde!($name);
        $crate::text_column!($name);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! text_serde {
    ($name:ty) => {
        const _: () = {
            use $crate::macro_support::serde::{Deserialize, Deserializer, Serialize, Serializer, de};

            impl Serialize for $name {
                fn serialize<S: Serializer>(&self, serializer: S) -> ::std::result::Result<S::Ok, S::Error> {
                    serializer.collect_str(self)
                }
            }
            impl<'de> Deserialize<'de> for $name {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> ::std::result::Result<Self, D::Error> {
                    String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
                }
            }
        };
    };
}

/// Declares an enum in which each variant has one fixed word.
#[macro_export]
macro_rules! word_enum {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis enum $name { $($(#[$doc])* $variant,)+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl ::std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                Self::ALL.iter().copied().find(|variant| variant.as_str() == text).ok_or_else(|| {
                    let (text, words) = ($crate::text::quoted(text), [$($word,)+].join(", "));
                    $crate::Error::new($crate::ErrorKind::Invalid, format!("{text} is not one of: {words}"))
                })
            }
        }

        $crate::text_form!($name);
    };
}

word_enum! {
    /// The word is also the name of the engine's binary.
    pub enum EngineKind {
        Tofu = "tofu",
        Terraform = "terraform",
    }
}
