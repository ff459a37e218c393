//! `nvst compare`.

use std::path::Path;

use crate::support::*;

fn png(width: u32, height: u32, pixel: impl Fn(u32, u32) -> [u8; 3]) -> Vec<u8> {
    let pixels: Vec<_> = (0..height)
        .flat_map(|y| (0..width).map(move |x| (x, y)))
        .flat_map(|(x, y)| pixel(x, y))
        .collect();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    bytes
}

/// A page on which no two rows are alike.
fn page(x: u32, y: u32) -> [u8; 3] {
    if x == y % 100 || x == 100 + y / 100 { [0; 3] } else { [255; 3] }
}

fn compare(current: Vec<u8>, flags: &str) -> (Value, Project) {
    let project = Project::empty();
    project.write("a.png", png(120, 200, page));
    project.write("b.png", current);
    let ran = project.nvst(&format!("compare a.png b.png --json --diff diff.png {flags}"));
    let difference: Value = serde_json::from_str(&ran.stdout).unwrap();
    ran.exits(i32::from(difference["diffPixels"] != 0));
    (difference, project)
}

fn region(x: u32, y: u32, width: u32, height: u32, kind: &str) -> Value {
    json!({"x": x, "y": y, "width": width, "height": height, "kind": kind})
}

#[test]
fn a_small_change_is_found_and_a_faint_one_depends_on_the_threshold() {
    let spot = |colour| {
        png(120, 200, move |x, y| {
            if (60..63).contains(&x) && (10..12).contains(&y) { colour } else { page(x, y) }
        })
    };
    let expected = json!({"diffPixels": 6, "pixelDiffPercent": 0.025, "changedRegions": [region(60, 10, 3, 2, "changed")]});
    assert_eq!(compare(spot([255, 0, 0]), "").0, expected);
    assert_eq!(compare(spot([250; 3]), "").0["diffPixels"], 0);
    assert_eq!(compare(spot([250; 3]), "--threshold 0").0["diffPixels"], 6);
    assert_eq!(compare(png(120, 200, page), "").0["changedRegions"], json!([]));
}

#[test]
fn a_banner_is_one_inserted_band_and_a_cut_is_one_deleted_band() {
    let banner = png(120, 240, |x, y| match y {
        ..30 => page(x, y),
        30..70 => [0, 0, 200],
        _ => page(x, y - 40),
    });
    assert_eq!(
        compare(banner.clone(), "").0["changedRegions"],
        json!([region(0, 30, 120, 40, "inserted")])
    );
    assert!(compare(banner, "--no-align").0["diffPixels"].as_u64().unwrap() > 2 * 120 * 40);
    let cut = png(120, 190, |x, y| page(x, if y < 50 { y } else { y + 10 }));
    assert_eq!(compare(cut, "").0["changedRegions"], json!([region(0, 50, 120, 10, "deleted")]));
}

#[test]
fn another_width_is_a_difference_and_still_gets_a_picture() {
    let (difference, project) = compare(png(130, 200, page), "");
    assert_eq!(difference["changedRegions"], json!([region(120, 0, 10, 200, "changed")]));
    let file = std::io::Cursor::new(std::fs::read(project.root.join("diff.png")).unwrap());
    let mut picture = png::Decoder::new(file).read_info().unwrap();
    let frame = picture.next_frame(&mut vec![0; 130 * 200]).unwrap();
    assert_eq!((frame.width, frame.height), (130, 200));
}

#[test]
fn a_damaged_or_huge_image_exits_3_even_against_itself() {
    let good = png(120, 200, page);
    let mut huge = Vec::new();
    drop(png::Encoder::new(&mut huge, 30_000, 30_000).write_header().unwrap());
    for (bytes, says) in [
        (&good[..good.len() / 2], "bad.png"),
        (b"GIF89a, not a PNG", "bad.png"),
        (&huge, "500 million"),
    ] {
        let project = Project::empty();
        project.write("good.png", &good);
        project.write("bad.png", bytes);
        for pair in ["good.png bad.png", "bad.png bad.png"] {
            project
                .nvst(&format!("compare {pair} --diff diff.png"))
                .exits(3)
                .logs(&[])
                .says(&[says]);
            assert!(!project.exists("diff.png"));
        }
    }
}

fn count(folder: &Path, base: &str, other: &str, flags: &str) -> String {
    let ran = Project::empty()
        .nvst(&format!("-C {} compare {base} {other} --json --no-align {flags}", folder.display()));
    serde_json::from_str::<Value>(&ran.stdout).unwrap()["diffPixels"].to_string()
}

#[test]
#[ignore = "needs the folder of samples from other projects"]
fn real_images_give_pixelmatchs_counts() {
    for name in ["images/pixelmatch", "images/screenshots"] {
        let folder = samples(name);
        let table = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
        assert!(table.lines().count() > 5);
        for line in table.lines().skip(1) {
            let [base, other, third, last] = line.split('\t').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            if table.contains("threshold") {
                assert_eq!(
                    count(&folder, base, other, &format!("--threshold {third}")),
                    last,
                    "{line}"
                );
            } else {
                assert_eq!(
                    [count(&folder, base, other, ""), count(&folder, base, other, "--include-aa")],
                    [third, last],
                    "{line}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs the folder of samples from other projects"]
fn real_interlaced_images_equal_their_plain_twins() {
    let folder = samples("images/pngsuite");
    let names = files_in(&folder)
        .into_iter()
        .map(|path| path.file_name().unwrap().to_string_lossy().into_owned());
    let interlaced: Vec<_> = names.filter(|name| name.starts_with("basi")).collect();
    assert!(interlaced.len() > 10);
    for name in interlaced {
        assert_eq!(
            count(&folder, &name, &name.replace("basi", "basn"), "--threshold 0 --include-aa"),
            "0",
            "{name}"
        );
    }
}
