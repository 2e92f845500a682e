//! How shared types become database columns, in the same way on SQLite and PostgreSQL.

/// A query parameter. NULL keeps its type, which PostgreSQL needs.
#[cfg(feature = "sqlx")]
#[derive(Clone)]
pub enum Arg {
    Text(Option<String>),
    Int(Option<i64>),
    Bool(Option<bool>),
    Bytes(Option<Vec<u8>>),
}

/// Makes a type with `Display` and `FromStr` a TEXT column.
#[cfg(feature = "sqlx")]
#[macro_export]
macro_rules! text_column {
    ($name:ty) => {
        const _: () = {
            use $crate::macro_support::sqlx::{Database, Decode, Type, error::BoxDynError};

            impl<DB: Database> Type<DB> for $name
            where
                String: Type<DB>,
            {
                fn type_info() -> DB::TypeInfo {
                    <String as Type<DB>>::type_info()
                }
                fn compatible(ty: &DB::TypeInfo) -> bool {
                    <String as Type<DB>>::compatible(ty)
                }
            }
            impl<'r, DB: Database> Decode<'r, DB> for $name
            where
                String: Decode<'r, DB>,
            {
                fn decode(value: DB::ValueRef<'r>) -> ::std::result::Result<Self, BoxDynError> {
                    Ok(<String as Decode<DB>>::decode(value)?.parse()?)
                }
            }
            impl $crate::ToArg for $name {
                const NULL: $crate::Arg = $crate::Arg::Text(None);
                fn to_arg(&self) -> $crate::Arg {
                    $crate::Arg::Text(Some(self.to_string()))
                }
            }
        };
    };
}

#[cfg(not(feature = "sqlx"))]
#[macro_export]
macro_rules! text_column {
    ($name:ty) => {};
}

#[cfg(feature = "sqlx")]
pub trait ToArg {
    const NULL: Arg;
    fn to_arg(&self) -> Arg;
}

#[cfg(feature = "sqlx")]
mod impls {
    use sqlx::{Database, Decode, Type, error::BoxDynError};

    use super::{Arg, ToArg};
    use crate::{Period, Time};

    impl<T: ToArg + ?Sized> ToArg for &T {
        const NULL: Arg = T::NULL;
        fn to_arg(&self) -> Arg {
            (**self).to_arg()
        }
    }

    impl<T: ToArg> ToArg for Option<T> {
        const NULL: Arg = T::NULL;
        fn to_arg(&self) -> Arg {
            self.as_ref().map_or(T::NULL, T::to_arg)
        }
    }

    macro_rules! to_arg {
        ($($ty:ty => $variant:ident($value:ident => $convert:expr);)*) => {$(
            impl ToArg for $ty {
                const NULL: Arg = Arg::$variant(None);
                fn to_arg(&self) -> Arg {
                    let $value = self;
                    Arg::$variant(Some($convert))
                }
            }
        )*};
    }

    // PostgreSQL refuses NUL in text. Input is validated earlier; this covers text from other programs.
    to_arg! {
        str => Text(v => v.replace('\0', "\u{fffd}"));
        String => Text(v => v.replace('\0', "\u{fffd}"));
        i64 => Int(v => *v);
        bool => Bool(v => *v);
        [u8] => Bytes(v => v.to_vec());
        Vec<u8> => Bytes(v => v.clone());
        Time => Int(v => v.as_millis());
        Period => Int(v => v.as_secs());
    }

    macro_rules! bigint_column {
        ($name:ty, $from:expr) => {
            impl<DB: Database> Type<DB> for $name
            where
                i64: Type<DB>,
            {
                fn type_info() -> DB::TypeInfo {
                    <i64 as Type<DB>>::type_info()
                }
                fn compatible(ty: &DB::TypeInfo) -> bool {
                    <i64 as Type<DB>>::compatible(ty)
                }
            }
            impl<'r, DB: Database> Decode<'r, DB> for $name
            where
                i64: Decode<'r, DB>,
            {
                fn decode(value: DB::ValueRef<'r>) -> Result<Self, BoxDynError> {
                    <i64 as Decode<DB>>::decode(value).map($from)
                }
            }
        };
    }

    bigint_column!(Time, Time::from_millis);
    bigint_column!(Period, Period::seconds);
}
