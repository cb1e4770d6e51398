//! Prompts, and leaving the terminal as it was found.

use std::io::Write;
use std::time::Duration;

use dialoguer::console::Term;
use dialoguer::theme::ColorfulTheme;
use dialoguer::{Confirm, Input, MultiSelect, Password, Select};
use secrecy::SecretString;

use crate::failure::{Failure, Result};
use crate::ops::{Outcome, Prompter};
use crate::report::human::{self, View};
use crate::system::write::hold_off_writing;

const INTERRUPTED: i32 = 130;
const ROWS_IN_A_LIST: usize = 12;

/// The terminal's settings before any prompt changed them.
#[derive(Clone)]
struct Settings(#[cfg(unix)] Option<rustix::termios::Termios>);

impl Settings {
    fn save() -> Self {
        Self(
            #[cfg(unix)]
            rustix::termios::tcgetattr(std::io::stdin()).ok(),
        )
    }

    fn restore(&self, with_echo: bool) {
        #[cfg(unix)]
        if let Some(mut settings) = self.0.clone() {
            if !with_echo {
                settings.local_modes.remove(rustix::termios::LocalModes::ECHO);
            }
            let _ = rustix::termios::tcsetattr(
                std::io::stdin(),
                rustix::termios::OptionalActions::Now,
                &settings,
            );
        }
    }

    fn leave(&self) -> ! {
        let _whole_change = hold_off_writing();
        self.restore(true);
        let _ = (Term::stderr().show_cursor(), writeln!(std::io::stderr()));
        std::process::exit(INTERRUPTED)
    }
}

pub struct Terminal {
    theme: ColorfulTheme,
    settings: Settings,
    view: View,
}

impl Terminal {
    pub fn open(view: View) -> Self {
        let settings = Settings::save();
        let on_interrupt = settings.clone();
        let _ = ctrlc::set_handler(move || on_interrupt.leave());
        Self { theme: ColorfulTheme::default(), settings, view }
    }

    fn answer<T>(&self, answer: dialoguer::Result<T>) -> Result<T> {
        answer.map_err(|dialoguer::Error::IO(error)| match error.kind() {
            std::io::ErrorKind::Interrupted => self.settings.leave(),
            _ => Failure::unusable(
                format!("cannot read the answer: {error}"),
                "give it as a flag, with --no-input",
            ),
        })
    }
}

impl Prompter for Terminal {
    fn text(
        &self,
        prompt: &str,
        default: Option<&str>,
        check: &dyn Fn(&str) -> Result<()>,
    ) -> Result<String> {
        let validate = |text: &String| {
            check(text.trim()).map_err(|failure| format!("{}: {}", failure.message, failure.help))
        };
        let input = Input::with_theme(&self.theme).with_prompt(prompt).validate_with(validate);
        let input = default.into_iter().fold(input, |input, default| input.default(default.to_owned()));
        self.answer(input.interact_text()).map(|text| text.trim().to_owned())
    }

    fn select(&self, prompt: &str, items: &[String], default: usize) -> Result<usize> {
        self.answer(
            Select::with_theme(&self.theme)
                .with_prompt(prompt)
                .items(items)
                .default(default)
                .max_length(ROWS_IN_A_LIST)
                .interact(),
        )
    }

    fn select_many(&self, prompt: &str, items: &[(String, bool)]) -> Result<Vec<usize>> {
        self.answer(
            MultiSelect::with_theme(&self.theme)
                .with_prompt(prompt)
                .items_checked(items.iter().cloned())
                .max_length(ROWS_IN_A_LIST)
                .interact(),
        )
    }

    fn confirm(&self, prompt: &str, default: bool) -> Result<bool> {
        self.answer(
            Confirm::with_theme(&self.theme)
                .with_prompt(prompt)
                .default(default)
                .wait_for_newline(true)
                .interact(),
        )
    }

    fn hidden(&self, prompt: &str) -> Result<SecretString> {
        // Echo goes off before the prompt shows, so that a quick paste is hidden too.
        self.settings.restore(false);
        let typed =
            Password::with_theme(&self.theme).with_prompt(prompt).allow_empty_password(true).interact();
        self.settings.restore(true);
        self.answer(typed).map(SecretString::from)
    }

    fn say(&self, text: &str) {
        let _ = writeln!(
            anstream::stderr(),
            "  {}",
            text.escape_debug().to_string().replace("\\'", "'").replace("\\\"", "\"")
        );
    }

    fn preview(&self, outcome: &Outcome) {
        let _ = write!(anstream::stderr(), "{}", human::preview(outcome, self.view));
    }

    fn wait(&self, message: &str) -> Box<dyn std::any::Any> {
        let spinner = indicatif::ProgressBar::new_spinner()
            .with_message(message.to_owned())
            .with_finish(indicatif::ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(100));
        Box::new(spinner)
    }
}
