//! Who an OpenID Connect provider says that someone is, and the role that their groups give them.
//!
//! A sign-in's state, nonce and PKCE verifier all come from one secret in the browser's cookie, so any
//! replica can finish what another began, and one that is abandoned leaves nothing behind.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use futures_util::future::BoxFuture;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
};
use openidconnect::{
    AdditionalClaims, AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IdToken, IssuerUrl, Nonce,
    OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
    UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use super::Role;
use crate::outgoing::Outgoing;
use crate::secret;

pub const BEGIN: &str = "/login/oidc";
pub const CALLBACK: &str = "/login/oidc/callback";
/// Short, so that a new signing key is soon known.
const DISCOVERY_KEPT: Duration = Duration::from_secs(60);
/// Anyone can begin a sign-in, so a provider that does not answer is asked at most this often.
const FAILURE_KEPT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[group(id = "oidc")]
pub struct Options {
    /// Offer sign-in through this OpenID Connect provider
    #[arg(long, value_name = "URL", value_parser = issuer, requires_all = ["oidc_client_id", "oidc_role", "public_url"])]
    oidc_issuer: Option<IssuerUrl>,
    /// The console's client id at the provider
    #[arg(long, value_name = "ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// The client's secret; leave it out for a public client
    #[arg(long, value_name = "SECRET", env = "HOOKWARD_OIDC_CLIENT_SECRET", hide_env_values = true)]
    oidc_client_secret: Option<String>,
    /// Give a group's members a role, as in admin=security; may be repeated
    #[arg(long, value_name = "ROLE=GROUP", value_parser = grant, requires = "oidc_issuer")]
    oidc_role: Vec<(Role, String)>,
    /// The claim that lists a person's groups; dots reach into objects
    #[arg(long, value_name = "CLAIM", default_value = "groups")]
    oidc_groups_claim: String,
    /// The scopes to ask for beside openid
    #[arg(long, value_name = "SCOPES", value_delimiter = ',', default_value = "email,profile")]
    oidc_scopes: Vec<String>,
}

/// Kept as it was typed, since the provider's tokens must name it letter for letter.
fn issuer(text: &str) -> Result<IssuerUrl, String> {
    hookward_wire::console_url(text)?;
    IssuerUrl::new(text.trim().to_owned()).map_err(|cause| cause.to_string())
}

/// The role comes first, as a group's name may hold `=`.
fn grant(text: &str) -> Result<(Role, String), String> {
    match text.split_once('=').map(|(role, group)| (role.parse(), group)) {
        Some((Ok(role), group)) if role != Role::Enroll && !group.is_empty() => Ok((role, group.to_owned())),
        _ => Err("write viewer=GROUP, operator=GROUP or admin=GROUP".to_owned()),
    }
}

impl Options {
    pub fn is_on(&self) -> bool {
        self.oidc_issuer.is_some()
    }

    fn groups<'a>(&self, claims: &'a Value) -> Option<&'a Value> {
        let name = &self.oidc_groups_claim;
        claims.get(name).or_else(|| name.split('.').try_fold(claims, |within, part| within.get(part)))
    }

    /// The role that one set of claims gives, or why it gives none.
    fn role(&self, claims: &Value) -> Result<Role, String> {
        let claim = &self.oidc_groups_claim;
        let groups = self.groups(claims).ok_or_else(|| self.why_no_groups(claims))?;
        if self.is_verified(claims) != Some(true) {
            return Err(format!("the provider does not say that their `{claim}` is verified"));
        }
        // The groups are a list, or a single name.
        let groups = groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice);
        let held =
            self.oidc_role.iter().filter(|(_, name)| groups.iter().any(|group| group.as_str() == Some(name)));
        held.map(|(role, _)| *role).max().ok_or_else(|| "none of their groups has a role here".to_owned())
    }

    fn why_no_groups(&self, claims: &Value) -> String {
        let claim = &self.oidc_groups_claim;
        let advice = if claims["_claim_names"].get(claim).is_some() {
            ", since they are in too many groups. In Entra ID, send only the groups that are assigned to the \
             application, or use app roles with --oidc-groups-claim roles"
        } else if claims["iss"].as_str().is_some_and(|issuer| issuer.ends_with("accounts.google.com")) {
            ". Google names no groups, so give roles to addresses with --oidc-groups-claim email"
        } else {
            ". Have it send one, or name another with --oidc-groups-claim"
        };
        format!("the provider sent no `{claim}` claim{advice}")
    }

    /// Whether the provider vouches for the groups claim, if it says. At many providers a person can type in
    /// any email address or phone number, so those two count only beside the flag that it was checked.
    fn is_verified(&self, claims: &Value) -> Option<bool> {
        let flag = |name: &str| claims[name].as_bool().or_else(|| claims[name].as_str()?.parse().ok());
        match self.oidc_groups_claim.as_str() {
            // Microsoft Entra has no `email_verified`, and offers the second claim in its place.
            "email" => flag("email_verified").or(flag("xms_edov")),
            "phone_number" => flag("phone_number_verified"),
            _ => Some(true),
        }
    }
}

/// The last attempt to fetch the provider's description and keys.
#[derive(Default)]
pub struct Discovery(Mutex<Option<Fetched>>);

struct Fetched {
    at: Instant,
    /// None if the attempt failed.
    provider: Option<CoreProviderMetadata>,
}

/// The provider was not asked, since it failed a moment ago. That failure is in the log.
#[derive(Debug)]
pub struct StillFailing;

impl std::fmt::Display for StillFailing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the provider's description could not be read a moment ago")
    }
}

impl Discovery {
    /// The lock is held while fetching, so that many sign-ins at once make one request.
    async fn provider(
        &self,
        issuer: &IssuerUrl,
        outgoing: &Outgoing,
    ) -> anyhow::Result<CoreProviderMetadata> {
        let mut last = self.0.lock().await;
        match &*last {
            Some(Fetched { at, provider: Some(provider) }) if at.elapsed() < DISCOVERY_KEPT => {
                return Ok(provider.clone());
            }
            Some(Fetched { at, provider: None }) if at.elapsed() < FAILURE_KEPT => {
                return Err(anyhow!(StillFailing));
            }
            _ => {}
        }
        let provider = CoreProviderMetadata::discover_async(issuer.clone(), outgoing).await;
        *last = Some(Fetched { at: Instant::now(), provider: provider.as_ref().ok().cloned() });
        provider.context("cannot read the provider's description; check --oidc-issuer")
    }
}

/// One browser's sign-in. It holds the secret from that browser's cookie.
pub struct SignInFlow<'a>(pub &'a str);

pub struct Person {
    pub subject: String,
    pub name: String,
    /// Their role, or the reason why they have none.
    pub role: Result<Role, String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    all: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

type Identity =
    IdToken<OtherClaims, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;
type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

impl<'c> AsyncHttpClient<'c> for Outgoing {
    type Error = std::io::Error;
    type Future = BoxFuture<'c, std::io::Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            self.send(request).await.map_err(|cause| std::io::Error::other(format!("{cause:#}")))
        })
    }
}

/// What the console needs in order to talk to the provider.
pub struct RelyingParty<'a> {
    pub options: &'a Options,
    pub public_url: Option<&'a url::Url>,
    pub discovery: &'a Discovery,
    pub outgoing: &'a Outgoing,
}

async fn client(party: &RelyingParty<'_>) -> anyhow::Result<Client> {
    let options = party.options;
    let (Some(issuer), Some(id), Some(public_url)) =
        (&options.oidc_issuer, &options.oidc_client_id, party.public_url)
    else {
        return Err(anyhow!("no provider is set"));
    };
    let provider = party.discovery.provider(issuer, party.outgoing).await?;
    let takes_basic = provider
        .token_endpoint_auth_methods_supported()
        .is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
    let client_secret = options.oidc_client_secret.clone().map(ClientSecret::new);
    Ok(CoreClient::from_provider_metadata(provider, ClientId::new(id.clone()), client_secret)
        .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
        .set_redirect_uri(RedirectUrl::new(hookward_wire::route_url(public_url, CALLBACK))?))
}

impl SignInFlow<'_> {
    fn derived(&self, purpose: &str) -> String {
        secret::hash(format!("{purpose} {}", self.0))
    }

    pub fn state(&self) -> String {
        self.derived("state")
    }

    fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.derived("verifier"))
    }

    /// Where to send the browser.
    pub async fn begin(&self, party: &RelyingParty<'_>) -> anyhow::Result<String> {
        let state = CsrfToken::new(self.state());
        let nonce = Nonce::new(self.derived("nonce"));
        let scopes = party.options.oidc_scopes.clone();
        let (url, ..) = client(party)
            .await?
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce)
            .add_scopes(scopes.into_iter().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&self.verifier()))
            .url();
        Ok(url.into())
    }

    pub async fn finish(&self, party: &RelyingParty<'_>, code: String) -> anyhow::Result<Person> {
        let client = client(party).await?;
        let options = party.options;
        let exchange = client.exchange_code(AuthorizationCode::new(code))?.set_pkce_verifier(self.verifier());
        let tokens =
            exchange.request_async(party.outgoing).await.context("the provider did not take the code")?;
        let identity: Identity =
            tokens.id_token().context("the provider gave no ID token")?.to_string().parse()?;
        let verified = identity
            .into_claims(&client.id_token_verifier(), &Nonce::new(self.derived("nonce")))
            .context("the ID token is not valid")?;
        let subject = verified.subject().clone();
        let mut claims = serde_json::to_value(&verified)?;
        let mut role = options.role(&claims);
        // Some providers keep the ID token small, and give the rest only when asked.
        if (options.groups(&claims).is_none() || options.is_verified(&claims).is_none())
            && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(subject.clone()))
        {
            let more: UserInfoClaims<OtherClaims, CoreGenderClaim> = request
                .request_async(party.outgoing)
                .await
                .context("cannot read the provider's user info")?;
            let more = serde_json::to_value(&more)?;
            // The role is decided before the two sets of claims are merged, so that a `verified` flag in one cannot
            // apply to an address in the other.
            if options.groups(&more).is_some() {
                role = options.role(&more);
            }
            for (name, value) in more.as_object().into_iter().flatten() {
                claims[name] = value.clone();
            }
        }
        let email = if claims["email_verified"] == false { None } else { claims["email"].as_str() };
        let name = email.or(claims["preferred_username"].as_str()).unwrap_or(subject.as_str());
        let name = format!("{} (SSO)", hookward_events::text::cut(name, 200));
        Ok(Person { subject: subject.as_str().to_owned(), name, role })
    }
}
