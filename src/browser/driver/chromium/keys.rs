//! Key presses as DevTools events.

use serde_json::{Value, json};

use crate::browser::driver::input::{Chord, MODIFIERS};

pub fn key_events(Chord(keys): &Chord) -> Vec<(&'static str, Value)> {
    const SHIFT: u8 = 8;
    let strokes =
        keys.iter().map(|key| (key, true)).chain(keys.iter().rev().map(|key| (key, false)));
    let (mut modifiers, mut events) = (0_u8, Vec::new());
    for (key, down) in strokes {
        modifiers ^= MODIFIERS.iter().position(|name| *name == key.name).map_or(0, |bit| 1 << bit);
        let (typed, code) = match &*key.name {
            "Enter" => ("\r", key.name.clone()),
            " " => (" ", "Space".into()),
            name if name.chars().count() > 1 => {
                ("", name.to_owned() + if MODIFIERS.contains(&name) { "Left" } else { "" })
            }
            name if key.webdriver.is_ascii_alphabetic() => {
                (name, format!("Key{}", name.to_ascii_uppercase()))
            }
            name if key.webdriver.is_ascii_digit() => (name, format!("Digit{name}")),
            name => (name, String::new()),
        };
        let typed = if down && modifiers & !SHIFT == 0 { typed } else { "" };
        let kind = match (down, typed) {
            (false, _) => "keyUp",
            (true, "") => "rawKeyDown",
            (true, _) => "keyDown",
        };
        let event = json!({
            "type": kind, "key": key.name, "code": code, "text": typed,
            "windowsVirtualKeyCode": key.key_code, "modifiers": modifiers,
        });
        events.push(("Input.dispatchKeyEvent", event));
    }
    events
}
