//! What is on the screen, and what each key does to it.

use mitax_model::tax::Bill;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::render::view::{Live, LiveService};

const PAGE_ROWS: isize = 10;

/// The variants are in the order of the columns of the services' table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Name,
    Cost,
    Share,
    Busy,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Page {
    Host,
    Service(String),
    Mitigations,
}

pub struct Screen {
    pub live: Live,
    /// This says why the figures have stopped coming, if they have.
    pub fault: Option<String>,
    pub page: Page,
    pub order: Order,
    /// This is the index of the chosen service.
    pub cursor: usize,
    /// This many lines of the page have been scrolled away.
    pub scrolled: usize,
    pub is_closed: bool,
}

impl Screen {
    pub fn new(live: Live) -> Self {
        Self {
            live,
            fault: None,
            page: Page::Host,
            order: Order::Cost,
            cursor: 0,
            scrolled: 0,
            is_closed: false,
        }
    }

    pub fn update(&mut self, update: anyhow::Result<Live>) {
        self.fault = update.as_ref().err().map(|error| format!("{error:#}"));
        let Ok(live) = update else { return };
        // The cursor stays on its service as the ranks change.
        let chosen = self.chosen().map(|service| service.name.clone());
        self.live = live;
        self.sort();
        let mut names = self.live.services.iter().map(|service| &service.name);
        let place = names.position(|name| Some(name) == chosen.as_ref());
        self.cursor = place.unwrap_or(0);
    }

    pub fn press(&mut self, key: KeyEvent) {
        if self.page == Page::Host {
            self.scrolled = 0;
        }
        match key.code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => self.is_closed = true,
            KeyCode::Char('q') => self.is_closed = true,
            KeyCode::Esc | KeyCode::Left | KeyCode::Backspace => self.page = Page::Host,
            KeyCode::Enter | KeyCode::Right if self.page == Page::Host => {
                let name = self.chosen().map(|service| service.name.clone());
                self.page = name.map_or(Page::Host, Page::Service);
            }
            KeyCode::Char('m') if self.page == Page::Mitigations => self.page = Page::Host,
            KeyCode::Char('m') => self.page = Page::Mitigations,
            KeyCode::Char('n') => self.order_by(Order::Name),
            KeyCode::Char('c') => self.order_by(Order::Cost),
            KeyCode::Char('s') => self.order_by(Order::Share),
            KeyCode::Char('b') => self.order_by(Order::Busy),
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::PageUp => self.step(-PAGE_ROWS),
            KeyCode::PageDown => self.step(PAGE_ROWS),
            _ => {}
        }
    }

    fn chosen(&self) -> Option<&LiveService> {
        self.live.services.get(self.cursor)
    }

    /// Moves the cursor or scrolls. Drawing clamps a position that is past the end.
    fn step(&mut self, rows: isize) {
        let place = match self.page {
            Page::Host => &mut self.cursor,
            _ => &mut self.scrolled,
        };
        *place = place.saturating_add_signed(rows);
    }

    fn order_by(&mut self, order: Order) {
        self.order = order;
        self.sort();
        self.cursor = 0;
    }

    fn sort(&mut self) {
        let size = |bill: &Bill| {
            match self.order {
                Order::Name => return 0.0,
                Order::Cost => bill.tax_seconds.map(|tax| tax.value),
                Order::Share => bill.share().map(|share| share.value),
                Order::Busy => Some(bill.cpu_seconds.0),
            }
            .unwrap_or(f64::NEG_INFINITY)
        };
        self.live.services.sort_by(|a, b| {
            let largest_first = size(&b.bill).total_cmp(&size(&a.bill));
            largest_first.then_with(|| a.name.cmp(&b.name))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::view::example;

    #[test]
    fn the_cursor_stays_on_its_service_when_the_ranks_change() {
        let mut state = Screen::new(example::live());
        state.press(KeyCode::Down.into());
        let mut later = example::live();
        later.services.remove(0);
        state.update(Ok(later));
        assert_eq!(state.chosen().unwrap().name, example::HOSTILE);
    }
}
