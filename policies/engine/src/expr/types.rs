//! The static types that expressions are checked with at load.

use std::fmt;

use super::schema::Shape;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    /// Known only at run time.
    Dyn,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    Str,
    Bytes,
    Timestamp,
    Duration,
    Kind,
    Map,
    Record(Shape),
}

/// `base` inside `lists` levels of list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub base: Base,
    lists: u8,
}

pub const DYN: Type = Type::of(Base::Dyn);
pub const NULL: Type = Type::of(Base::Null);
pub const BOOL: Type = Type::of(Base::Bool);
pub const INT: Type = Type::of(Base::Int);
pub const UINT: Type = Type::of(Base::Uint);
pub const DOUBLE: Type = Type::of(Base::Double);
pub const STR: Type = Type::of(Base::Str);
pub const BYTES: Type = Type::of(Base::Bytes);
pub const TIMESTAMP: Type = Type::of(Base::Timestamp);
pub const DURATION: Type = Type::of(Base::Duration);
pub const KIND: Type = Type::of(Base::Kind);
pub const MAP: Type = Type::of(Base::Map);
pub const LIST: Type = DYN.list();
pub const STRS: Type = STR.list();

impl Type {
    pub const fn of(base: Base) -> Self {
        Self { base, lists: 0 }
    }

    pub const fn list(self) -> Self {
        Self { lists: self.lists.saturating_add(1), ..self }
    }

    /// What a loop over this type binds, if it can be looped over.
    pub fn item(self) -> Option<Self> {
        match self.lists.checked_sub(1) {
            Some(lists) => Some(Self { lists, ..self }),
            None => matches!(self.base, Base::Dyn | Base::Map).then_some(DYN),
        }
    }

    pub fn is_list(self) -> bool {
        self.lists > 0
    }

    pub fn is_number(self) -> bool {
        [INT, UINT, DOUBLE].contains(&self)
    }

    /// Whether one value could have both types.
    pub fn fits(self, other: Self) -> bool {
        let covers = |wide: Self, narrow: Self| wide.base == Base::Dyn && wide.lists <= narrow.lists;
        self == other || covers(self, other) || covers(other, self)
    }

    /// Whether values of the two types could be equal.
    pub fn compares_with(self, other: Self) -> bool {
        self.fits(other) || self == NULL || other == NULL || (self.is_number() && other.is_number())
    }

    /// The type of a value that is one or the other.
    pub fn or(self, other: Self) -> Self {
        if self == other { self } else { Self { base: Base::Dyn, lists: self.lists.min(other.lists) } }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(lists) = self.lists.checked_sub(1) {
            let item = Self { lists, ..*self };
            return if item == DYN { f.write_str("list") } else { write!(f, "list({item})") };
        }
        f.write_str(match self.base {
            Base::Dyn => "dyn",
            Base::Null => "null_type",
            Base::Bool => "bool",
            Base::Int => "int",
            Base::Uint => "uint",
            Base::Double => "double",
            Base::Str => "string",
            Base::Bytes => "bytes",
            Base::Timestamp => "timestamp",
            Base::Duration => "duration",
            Base::Kind => "type",
            Base::Map => "map",
            Base::Record(shape) => shape.name(),
        })
    }
}
