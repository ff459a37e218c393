//! Takes a picture of a page once it is at rest.

use std::time::Instant;

use serde::Deserialize;
use serde_json::json;

use super::driver::Area;
use super::page::{Call, Miss, Page};
use super::script::Op;
use super::suite::Target;
use crate::config::Brand;
use crate::image::{self, Patch};
use crate::text::Timeout;

pub struct Picture {
    pub png: Vec<u8>,
    /// Why the picture may not show what the test is about.
    pub doubts: Vec<String>,
}

/// What the page says of itself once it is at rest.
#[derive(Default, Deserialize)]
struct Rest {
    size: Option<[f64; 2]>,
    /// Where the pictured element is.
    #[serde(rename = "box")]
    element: Option<[f64; 4]>,
    frames: usize,
    scroll: [f64; 2],
    unseen: Vec<FramePart>,
    /// A pane that scrolls in the page's place.
    pane: Option<String>,
    status: Option<u16>,
}

/// A part of a frame of another origin that is off the screen.
#[derive(Deserialize)]
struct FramePart {
    frame: usize,
    place: [f64; 4],
}

impl Page<'_> {
    /// A picture of the page at rest: fonts and images loaded, animations over, the caret hidden,
    /// `masks` covered, and two shots in a row the same.
    pub async fn steady_picture(
        &mut self,
        full_page: bool,
        element: Option<&Target>,
        masks: &[String],
        limit: Timeout,
    ) -> Result<Picture, Miss> {
        let (deadline, mut previous, mut shots) = (Instant::now() + limit.0, None, 0);
        let fields =
            json!({"masks": masks, "freezesImages": self.browser.brand() == Brand::Webkit});
        let (png, rest) = loop {
            let rest = self.until(Call::new(Op::Steady, element, fields.clone()), deadline).await?;
            let (rest, is_late) =
                (Rest::deserialize(rest).unwrap_or_default(), Instant::now() > deadline);
            // Some requests never end, so at the deadline the picture is taken in spite of them.
            if self.browser.observed().awaited().is_some() && !is_late {
                previous = None;
                continue;
            }
            if rest.frames > 0 {
                self.steady_frames(rest.frames, &fields).await;
                // That has made the page's script pick another element.
                self.until(Call::new(Op::Steady, element, fields.clone()), deadline).await?;
            }
            let area =
                rest.element.map(Area::Element).or(rest.size.filter(|_| full_page).map(Area::Page));
            let png = self.shoot(area.unwrap_or(Area::Viewport), &rest, deadline).await?;
            if previous.as_ref() == Some(&png)
                && (is_late || self.browser.observed().awaited().is_none())
            {
                break (png, rest);
            }
            (previous, shots) = (Some(png), shots + 1);
            if shots > 3 && is_late {
                return Err(Miss::Late("the page keeps changing; mask what moves".into()));
            }
        };
        self.send(None).await?;
        let doubts = [
            self.browser
                .observed()
                .awaited()
                .map(|url| format!("{url} had not answered within {limit}")),
            rest.status
                .filter(|status| *status >= 400)
                .map(|status| format!("the page is a {status}")),
            rest.pane
                .filter(|_| full_page || element.is_some())
                .map(|pane| format!("{pane} scrolls, and only its visible part is pictured")),
        ];
        Ok(Picture { png, doubts: doubts.into_iter().flatten().collect() })
    }

    /// Chromium leaves a frame of another origin blank while it is off the screen, so such parts
    /// are scrolled to, and pasted in.
    async fn shoot(&mut self, area: Area, rest: &Rest, deadline: Instant) -> Result<Vec<u8>, Miss> {
        let png = self.browser.screenshot(area).await?;
        let Some([left, top, width, height]) =
            area.place().filter(|_| self.browser.brand() == Brand::Chromium)
        else {
            return Ok(png);
        };
        let mut patches = Vec::new();
        for FramePart { frame, place: [x, y, across, down] } in &rest.unseen {
            let [x, y, right, bottom] = [
                x.max(left),
                y.max(top),
                (x + across).min(left + width),
                (y + down).min(top + height),
            ];
            if x < right && y < bottom {
                let frame = Target::NthFrame(*frame);
                self.until(Call::new(Op::Show, Some(&frame), json!({"at": [x, y]})), deadline)
                    .await?;
                let png =
                    self.browser.screenshot(Area::Element([x, y, right - x, bottom - y])).await?;
                patches.push(Patch { png, corner: [(x - left) / width, (y - top) / height] });
            }
        }
        if patches.is_empty() {
            return Ok(png);
        }
        self.until(Call::new(Op::Show, None, json!({"at": rest.scroll})), deadline).await?;
        image::paste(&png, &patches).ok_or_else(|| Miss::Never("the picture is damaged".into()))
    }

    /// Brings each frame to rest, where it can be. The pictures show whether that was enough.
    async fn steady_frames(&mut self, count: usize, fields: &serde_json::Value) {
        let below = |way: Vec<Target>, count| {
            (0..count).map(move |at| [&way[..], &[Target::NthFrame(at)]].concat())
        };
        let mut ways = Vec::from_iter(below(Vec::new(), count));
        while let Some(way) = ways.pop() {
            self.frames.clone_from(&way);
            let call = Call::new(Op::Steady, None, fields.clone());
            if let Ok(rest) = self.until(call, Instant::now()).await {
                ways.extend(below(way, Rest::deserialize(rest).unwrap_or_default().frames));
            }
        }
        self.frames.clear();
        let _ = self.browser.leave_frames().await;
    }
}
