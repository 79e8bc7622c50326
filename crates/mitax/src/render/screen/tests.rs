use ratatui::Terminal;
use ratatui::backend::TestBackend;

use super::*;
use crate::render::view::{Live, example};

fn drawn(live: &Live, page: &Page, (width, height): (u16, u16)) -> String {
    let mut state = Screen::new(live.clone());
    state.page = page.clone();
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| draw(frame, &mut state)).unwrap();
    terminal.backend().to_string()
}

#[test]
fn every_page_fits_any_terminal_with_figures_or_without() {
    let pages = [
        Page::Host,
        Page::Mitigations,
        Page::Service(example::HOSTILE.into()),
    ];
    for live in [example::live(), example::live_after([])] {
        for size in [(1, 1), (20, 3), (70, 9), (80, 24), (200, 60)] {
            for page in &pages {
                let screen = drawn(&live, page, size);
                assert_eq!(screen.contains("mitax db-1"), size.0 >= 20, "{screen}");
            }
        }
    }
}

#[test]
fn a_small_terminal_has_the_whole_first_screen_and_counts_the_services_that_it_hides() {
    let mut live = example::live();
    live.services.extend(vec![live.services[2].clone(); 20]);
    live.notes = vec!["A long note. ".repeat(20)];
    let screen = drawn(&live, &Page::Host, (80, 24));
    for part in [
        "Last system update",
        "Next step",
        "redis.service",
        "of 23 services",
        "Wake-ups",
    ] {
        assert!(screen.contains(part), "no {part:?} in {screen}");
    }
}

#[test]
fn an_unknown_stretch_has_nothing_drawn_in_it() {
    let mut live = example::live();
    let has_blocks = |live: &Live| drawn(live, &Page::Mitigations, (100, 30)).contains('█');
    assert!(has_blocks(&live));
    for point in &mut live.timeline {
        point.merge(&mitax_model::tax::Bill::default());
    }
    assert!(!has_blocks(&live));
}
