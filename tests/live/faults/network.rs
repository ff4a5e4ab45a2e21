//! The line between the device and its console, which can be stalled or cut at any byte.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::fleet::CONSOLE;

#[derive(Default)]
pub struct Network {
    pub is_stalled: AtomicBool,
    pub is_cut: AtomicBool,
    /// The console does as it is asked, and the device never hears of it.
    pub loses_replies: AtomicBool,
}

impl Network {
    /// Gives the address that leads to the console.
    pub fn start() -> (Arc<Self>, String) {
        let network = Arc::<Self>::default();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let own = network.clone();
        let address = listener.local_addr().unwrap().to_string();
        thread::spawn(move || {
            for device in listener.incoming().flatten() {
                let Ok(console) = TcpStream::connect(CONSOLE) else { continue };
                let back_from = console.try_clone().unwrap();
                let back_to = device.try_clone().unwrap();
                for (from, to, is_reply) in [(device, console, false), (back_from, back_to, true)] {
                    let own = own.clone();
                    thread::spawn(move || own.carry(from, to, is_reply));
                }
            }
        });
        (network, address)
    }

    fn carry(&self, mut from: TcpStream, mut to: TcpStream, is_reply: bool) {
        let is_on = |switch: &AtomicBool| switch.load(Ordering::Relaxed);
        let mut piece = [0; 1024];
        while let Ok(count @ 1..) = from.read(&mut piece) {
            while is_on(&self.is_stalled) {
                thread::sleep(Duration::from_millis(10));
            }
            let is_lost = is_on(&self.is_cut) || (is_reply && is_on(&self.loses_replies));
            if is_lost || to.write_all(&piece[..count]).is_err() {
                break;
            }
        }
        for stream in [from, to] {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}
