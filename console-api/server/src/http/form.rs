//! A form of the dashboard as the browser sent it.

/// The guard adds this to a form's request.
#[derive(Clone)]
pub struct SentForm {
    pub action: String,
    pub fields: Vec<(String, String)>,
}

impl SentForm {
    /// The hidden field with the address of the page that the form is on.
    pub const PAGE: &str = "form_page";
    /// The hidden field that tells the forms of one page apart.
    pub const NAME: &str = "form_name";
    /// The hidden field that is new each time the form is shown.
    pub const NONCE: &str = "form_nonce";

    pub fn read(action: &str, body: &[u8]) -> Self {
        Self { action: action.to_owned(), fields: url::form_urlencoded::parse(body).into_owned().collect() }
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}

/// The router adds this to its own request for the page of a form that was refused.
#[derive(Clone)]
pub struct RefusedForm {
    pub form: SentForm,
    pub reason: String,
    /// What the page showed has changed since.
    pub is_stale: bool,
}
