//! Enough shell grammar to see which programs a command runs and how failure flows through it.
//!
//! It accepts any text: a syntax error is the shell's to report, as a failed check.

mod lex;

use lex::Token;
pub use lex::Word;

const MAX_DEPTH: usize = 40;

pub type Script = Vec<Statement>;

/// Pipelines joined by `&&` and `||`.
#[derive(Debug, Default)]
pub struct Statement {
    pub pipelines: Vec<Pipeline>,
    pub background: bool,
}

#[derive(Debug, Default)]
pub struct Pipeline {
    /// It follows `||`, not `&&`.
    pub after_or: bool,
    pub negated: bool,
    pub commands: Vec<Command>,
}

#[derive(Debug)]
pub enum Command {
    Simple(Simple),
    Group {
        body: Script,
        subshell: bool,
    },
    /// `if`, `case` or a loop. Only a branch can fail it; a condition cannot.
    Choice {
        conditions: Vec<Script>,
        branches: Vec<Script>,
        repeats: bool,
    },
    Function(Script),
}

#[derive(Debug, Default)]
pub struct Simple {
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
    /// What its substitutions run.
    pub nested: Vec<Script>,
    /// What it runs as `bash -c SCRIPT` or `eval SCRIPT`.
    pub inline: Option<Script>,
}

impl Simple {
    /// The program's name and its arguments, seen through wrappers such as `env` and `timeout`.
    pub fn call(&self) -> (&str, &[Word]) {
        const WRAPPERS: [&str; 11] = [
            "env",
            "exec",
            "nohup",
            "nice",
            "time",
            "timeout",
            "xargs",
            "setsid",
            "npx",
            "bunx",
            "cross-env",
        ];
        let mut words = &self.words[..];
        while let Some((first, rest)) = words.split_first() {
            let program = first.text.rsplit('/').next().unwrap_or_default();
            let is_option = |word: &&Word| {
                word.text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                    || is_assignment(word)
            };
            let options = rest.iter().take_while(is_option).count();
            let wraps = WRAPPERS.contains(&program) || (program == "command" && options == 0);
            if !wraps || options == rest.len() {
                return (program, rest);
            }
            words = &rest[options..];
        }
        ("", &[])
    }
}

fn is_assignment(word: &Word) -> bool {
    crate::text::pattern!(r"^[A-Za-z_][A-Za-z0-9_]*\+?=").is_match(&word.text)
}

/// `None` if the text is nested deeper than any honest command.
pub fn parse(source: &str) -> Option<Script> {
    parse_at(source, 0)
}

fn parse_at(source: &str, depth: usize) -> Option<Script> {
    let mut tokens = lex::tokens(source);
    tokens.reverse();
    Parser { tokens, depth }.script(&[])
}

struct Parser {
    /// The next one is last.
    tokens: Vec<Token>,
    depth: usize,
}

impl Parser {
    /// Whether the next token is one of these operators or keywords.
    fn sees(&self, names: &[&str]) -> bool {
        match self.tokens.last() {
            Some(Token::Operator(operator)) => names.contains(operator),
            Some(Token::Word(word)) => !word.quoted && names.contains(&&*word.text),
            _ => false,
        }
    }

    fn eat(&mut self, names: &[&str]) -> bool {
        self.sees(names) && self.tokens.pop().is_some()
    }

    fn skip_to(&mut self, names: &[&str]) {
        while !self.sees(names) && self.tokens.pop().is_some() {}
    }

    /// Statements up to one of `ends`, which is left in place.
    fn script(&mut self, ends: &[&str]) -> Option<Script> {
        self.depth = Some(self.depth + 1).filter(|depth| *depth <= MAX_DEPTH)?;
        let mut script = Vec::new();
        while !self.tokens.is_empty() && !self.sees(ends) {
            if !self.eat(&[";", "\n", ";;", ")", "&", "&&", "||", "|", "|&"]) {
                script.push(self.statement()?);
            }
        }
        self.depth -= 1;
        Some(script)
    }

    fn closed_by(&mut self, end: &str) -> Option<Script> {
        let script = self.script(&[end]);
        self.eat(&[end]);
        script
    }

    fn statement(&mut self) -> Option<Statement> {
        let (mut statement, mut after_or) = (Statement::default(), false);
        loop {
            let mut pipeline =
                Pipeline { after_or, negated: self.eat(&["!"]), commands: Vec::new() };
            pipeline.commands.push(self.command()?);
            while self.eat(&["|", "|&"]) {
                while self.eat(&["\n"]) {}
                pipeline.commands.push(self.command()?);
            }
            statement.pipelines.push(pipeline);
            after_or = self.sees(&["||"]);
            if !self.eat(&["&&", "||"]) {
                return Some(Statement { background: self.eat(&["&"]), ..statement });
            }
            while self.eat(&["\n"]) {}
        }
    }

    fn command(&mut self) -> Option<Command> {
        let (mut conditions, mut branches) = (Vec::new(), Vec::new());
        let command = if self.eat(&["("]) {
            Command::Group { body: self.closed_by(")")?, subshell: true }
        } else if self.eat(&["{"]) {
            Command::Group { body: self.closed_by("}")?, subshell: false }
        } else if self.sees(&["if"]) {
            while self.eat(if conditions.is_empty() { &["if"] } else { &["elif"] }) {
                conditions.push(self.closed_by("then")?);
                branches.push(self.script(&["elif", "else", "fi"])?);
            }
            self.eat(&["else"]);
            branches.push(self.closed_by("fi")?);
            Command::Choice { conditions, branches, repeats: false }
        } else if self.sees(&["for"]) || self.eat(&["while", "until"]) {
            if self.eat(&["for"]) {
                conditions = self.simple()?.nested;
            }
            conditions.push(self.closed_by("do")?);
            Command::Choice { conditions, branches: vec![self.closed_by("done")?], repeats: true }
        } else if self.eat(&["case"]) {
            loop {
                self.skip_to(&[")", "esac"]);
                if !self.eat(&[")"]) {
                    break;
                }
                branches.push(self.script(&[";;", "esac"])?);
            }
            self.eat(&["esac"]);
            Command::Choice { conditions, branches, repeats: false }
        } else {
            let simple = self.simple()?;
            if !self.eat(&["("]) {
                return Some(Command::Simple(simple));
            }
            // `name() { ... }`
            while self.eat(&[")", "\n"]) {}
            let end = if self.eat(&["("]) { ")" } else { "}" };
            self.eat(&["{"]);
            Command::Function(self.closed_by(end)?)
        };
        while self.tokens.pop_if(|token| matches!(token, Token::Target(_))).is_some() {}
        Some(command)
    }

    fn simple(&mut self) -> Option<Simple> {
        let mut simple = Simple::default();
        while let Some(token) = self.tokens.pop_if(|token| !matches!(token, Token::Operator(_))) {
            let (Token::Word(word) | Token::Target(word)) = &token else { break };
            for source in &word.substitutions {
                simple.nested.push(parse_at(source, self.depth)?);
            }
            match token {
                Token::Word(word) if simple.words.is_empty() && is_assignment(&word) => {
                    simple.assignments.push(word);
                }
                Token::Word(word) => simple.words.push(word),
                _ => {}
            }
        }
        let inline = match simple.call() {
            ("eval", words) => {
                Some(words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" "))
            }
            ("sh" | "bash" | "dash" | "zsh", words) => {
                let is_c = |word: &Word| crate::text::pattern!("^-[a-z]*c$").is_match(&word.text);
                words.iter().skip_while(|word| !is_c(word)).nth(1).map(|word| word.text.clone())
            }
            _ => None,
        };
        if let Some(source) = inline {
            simple.inline = Some(parse_at(&source, self.depth)?);
        }
        Some(simple)
    }
}
