//! A console behind TLS with a private root, reached directly or through a proxy. All of it is on loopback.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use crate::rig::{Console, Device, ENFORCE, HOOKWARD, text, write};

/// A name that only the test's proxy can reach.
const BEHIND_PROXY: &str = "console.example.invalid";

fn new_root() -> CertifiedIssuer<'static, KeyPair> {
    let mut root = CertificateParams::default();
    root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    root.distinguished_name.push(rcgen::DnType::CommonName, format!("Test root {}", fastrand::u32(..)));
    CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap()
}

struct Network {
    console: Console,
    key: String,
    root: String,
    /// The address of the TLS server in front of the console.
    front: String,
    runtime: Runtime,
}

impl Network {
    fn new() -> Self {
        let (console, _, key) = Console::with_device(ENFORCE);
        let root = new_root();
        let leaf_key = KeyPair::generate().unwrap();
        let leaf = CertificateParams::new(["127.0.0.1".into(), BEHIND_PROXY.into()]).unwrap();
        let chain = vec![leaf.signed_by(&leaf_key, &root).unwrap().into()];
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, leaf_key.into());
        let tls = TlsAcceptor::from(Arc::new(config.unwrap()));
        let plain = console.url.replace("http://", "");
        let runtime = Runtime::new().unwrap();
        let front = serve(&runtime, move |stream| {
            let tls = tls.clone();
            let plain = plain.clone();
            async move {
                copy_bidirectional(&mut tls.accept(stream).await?, &mut TcpStream::connect(plain).await?)
                    .await
                    .map(drop)
            }
        });
        Self { console, key, root: root.pem(), front, runtime }
    }

    /// A proxy that tunnels to the console's name, for `user:secret` alone.
    fn proxy(&self) -> String {
        let front = self.front.clone();
        serve(&self.runtime, move |stream| {
            let front = front.clone();
            async move {
                let mut stream = BufReader::new(stream);
                let mut head = String::new();
                while stream.read_line(&mut head).await? > 2 {}
                if !head.starts_with(&format!("CONNECT {BEHIND_PROXY}:443 "))
                    || !head.contains("Basic dXNlcjpzZWNyZXQ=")
                {
                    return stream.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n").await;
                }
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                copy_bidirectional(&mut stream, &mut TcpStream::connect(front).await?).await.map(drop)
            }
        })
    }

    /// Syncs a new device that has `store` as its system's certificates and `own` in the file `own.pem`.
    /// Gives what it says if that fails.
    fn sync(
        &self,
        host: &str,
        settings: &str,
        [store, own]: [&str; 2],
        proxy_variable: &str,
    ) -> Result<(), String> {
        let device = Device::new();
        write(device.home().join("store.pem"), store);
        write(device.home().join("own.pem"), own);
        self.console.configure(&device, &format!("https://{host}"), &[&self.key], settings);
        let mut sync = device.command(HOOKWARD, &["sync"]);
        let output =
            sync.env("SSL_CERT_FILE", "store.pem").env("HTTPS_PROXY", proxy_variable).output().unwrap();
        assert_eq!(device.denies("touch forbidden"), output.status.success(), "{}", text(&output.stderr));
        if output.status.success() {
            Ok(())
        } else {
            Err(text(&output.stderr) + &device.status().to_string())
        }
    }
}

fn serve<F: Future<Output = std::io::Result<()>> + Send + 'static>(
    runtime: &Runtime,
    answer: impl Fn(TcpStream) -> F + Send + 'static,
) -> String {
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer(stream));
        }
    });
    address
}

#[track_caller]
fn fails_naming(result: Result<(), String>, words: &[&str]) {
    let said = result.unwrap_err();
    assert!(words.iter().all(|word| said.contains(word)) && !said.contains("planted"), "{said}");
}

#[test]
fn a_private_root_is_trusted_from_the_system_or_the_ca_file_and_no_other_way() {
    let network = Network::new();
    let other = new_root().pem();
    let sync = |settings, roots| network.sync(&network.front, settings, roots, "");
    let root = &*network.root;
    let with_file = "ca_file = 'own.pem'";
    assert_eq!(sync("", [root, ""]), Ok(()));
    assert_eq!(sync(with_file, [root, &other]), Ok(()));
    let as_saved_on_windows = format!("\u{feff}Subject: ours\n{other}{root}").replace('\n', "\r\n");
    assert_eq!(sync(with_file, [&other, &as_saved_on_windows]), Ok(()));
    assert_eq!(sync(with_file, ["", root]), Ok(()));
    fails_naming(sync("", [&other, root]), &["certificate", "`ca_file`"]);
    fails_naming(sync(with_file, [root, "no certificate"]), &["`ca_file` own.pem", "PEM"]);
}

#[test]
fn the_proxy_comes_from_the_settings_before_the_environment_and_its_password_is_never_shown() {
    let network = Network::new();
    let proxy = network.proxy();
    let right = format!("http://user:secret@{proxy}");
    let wrong = format!("http://user:planted@{proxy}");
    let sync = |setting: &str, variable| {
        network.sync(BEHIND_PROXY, &format!("proxy = {setting:?}"), [&network.root, ""], variable)
    };
    assert_eq!(sync(&right, &wrong), Ok(()));
    assert_eq!(sync("", &right), Ok(()));
    assert_eq!(network.sync(&network.front, "proxy = 'Direct'", [&network.root, ""], &wrong), Ok(()));
    fails_naming(sync(&wrong, ""), &["proxy", "authorization required"]);
    fails_naming(sync("http://user:planted@[", ""), &["`proxy`"]);
}
