//! The output of `providers schema -json`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value as Json, value::RawValue};

use crate::value::Value;

/// One provider's schema can be tens of megabytes, so a type is read only when it is needed.
#[derive(Default)]
pub struct Schemas(BTreeMap<String, Box<RawValue>>);

impl Schemas {
    pub fn parse(json: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Document {
            #[serde(default)]
            provider_schemas: BTreeMap<String, Provider>,
        }
        #[derive(Deserialize)]
        struct Provider {
            #[serde(default)]
            resource_schemas: BTreeMap<String, Box<RawValue>>,
        }
        let providers = serde_json::from_slice::<Document>(json).ok()?.provider_schemas;
        Some(Self(providers.into_values().flat_map(|provider| provider.resource_schemas).collect()))
    }

    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn shape(&self, kind: &str) -> Option<Shape> {
        Some(Shape::of_block(&serde_json::from_str::<Json>(self.0.get(kind)?.get()).ok()?["block"]))
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Shape {
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub deprecated: bool,
    /// Written as nested blocks.
    pub is_block: bool,
    pub fields: BTreeMap<String, Shape>,
    is_set: bool,
    element: Option<Box<Shape>>,
}

impl Shape {
    /// Says nothing about a value.
    pub fn any() -> &'static Self {
        static ANY: std::sync::LazyLock<Shape> = std::sync::LazyLock::new(Shape::default);
        &ANY
    }

    pub fn field(&self, name: &str) -> &Self {
        self.fields.get(name).unwrap_or_else(|| self.element())
    }

    pub fn of_blocks<const N: usize>(fields: [(&str, Self); N]) -> Self {
        let fields = fields.map(|(name, shape)| (name.to_owned(), shape)).into();
        Self { is_block: true, ..Self::holding(Self { fields, ..Self::default() }, false) }
    }

    pub fn only(&self, name: &str) -> Self {
        Self { fields: BTreeMap::from([(name.to_owned(), self.field(name).clone())]), ..Self::default() }
    }

    pub fn element(&self) -> &Self {
        self.element.as_deref().unwrap_or(Self::any())
    }

    pub fn is_described(&self) -> bool {
        self.required || self.optional || self.computed
    }

    pub fn is_read_only(&self) -> bool {
        self.computed && !self.optional
    }

    /// Marks the sets, and puts a block that can occur only once in a list, like every other.
    pub fn shaped(&self, value: &Value) -> Value {
        let each = || value.children().map(|item| self.element().shaped(item));
        match value {
            Value::Map(_) if self.is_block => Value::list([self.element().shaped(value)]),
            Value::Map(fields) => Value::map(fields.iter().map(|(key, it)| (key.clone(), self.field(key).shaped(it)))),
            Value::List(_) if self.is_set => Value::set(each()),
            Value::List(_) => Value::list(each()),
            _ => value.clone(),
        }
    }

    fn of_block(block: &Json) -> Self {
        let members = |key: &str| block[key].as_object().into_iter().flatten();
        let attributes = members("attributes").map(|(name, it)| (name.clone(), Self::of_attribute(it)));
        let blocks = members("block_types").map(|(name, it)| {
            let required = it["min_items"].as_u64().is_some_and(|least| least > 0);
            let shape = Self {
                required,
                optional: !required,
                deprecated: it["block"]["deprecated"] == true,
                is_block: true,
                ..Self::holding(Self::of_block(&it["block"]), it["nesting_mode"] == "set")
            };
            (name.clone(), shape)
        });
        Self { fields: attributes.chain(blocks).collect(), ..Self::default() }
    }

    fn of_attribute(attribute: &Json) -> Self {
        let nested = &attribute["nested_type"];
        let shape = match nested["nesting_mode"].as_str() {
            Some("single") => Self::of_block(nested),
            Some(mode) => Self::holding(Self::of_block(nested), mode == "set"),
            None => Self::of_type(&attribute["type"]),
        };
        let [required, optional, computed, sensitive, deprecated] =
            ["required", "optional", "computed", "sensitive", "deprecated"].map(|flag| attribute[flag] == true);
        Self { required, optional, computed, sensitive, deprecated, ..shape }
    }

    fn of_type(kind: &Json) -> Self {
        match kind[0].as_str() {
            Some("object") => {
                let fields = kind[1].as_object().into_iter().flatten();
                Self { fields: fields.map(|(name, it)| (name.clone(), Self::of_type(it))).collect(), ..Self::default() }
            }
            // The engine takes blocks for a list or a set of objects, and there the empty fields can be left out.
            Some(word @ ("list" | "set")) => {
                Self { is_block: kind[1][0] == "object", ..Self::holding(Self::of_type(&kind[1]), word == "set") }
            }
            Some("map") => Self::holding(Self::of_type(&kind[1]), false),
            _ => Self::default(),
        }
    }

    fn holding(element: Self, is_set: bool) -> Self {
        Self { element: Some(Box::new(element)), is_set, ..Self::default() }
    }
}
