//! Hears an objection that is not in the answer's format, and tells it from a quotation.

use std::ops::Range;

use crate::text::pattern;

/// Whether a `status` objects. In an object that `is_full` of an answer's keys, any status does
/// that is not plainly something else.
pub fn is_objection(status: &str, is_full: bool) -> bool {
    let lists_choices = status.contains(['|', '<']) || status.contains(" or ");
    let fails = pattern!(r"^\W*(fail|veto|reject|not[ _-]?(pass|ok))").is_match(status);
    let is_other = pattern!(r"^\W*(pass|ok|succe|approve|block|skip|unknown|$)").is_match(status);
    !lists_choices && (fails || (is_full && !is_other))
}

/// Whether the words at `span` are another program's, which the agent only tells of.
pub fn is_quoted(message: &str, span: &Range<usize>, prompt: &str, has_answer: bool) -> bool {
    let near = |offset: usize| message.floor_char_boundary(offset);
    let before = &message[near(span.start.saturating_sub(200))..span.start];
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = message[span.end..near(span.end + 200)].split('\n').next().unwrap_or_default();
    let reports = pattern!(
        r"(?i)\b(repl(y|ied|ies)|return(s|ed)?|print(s|ed)?|show(s|ed)?|respon(se|ds|ded)|outputs?|body|expect(s|ed)?|contains?|logs?|logged)\b[^.]{0,30}$"
    );
    let has_words = |text: &str| text.contains(char::is_alphabetic);
    let is_labelled = pattern!(r"(?i)\b(answer|verdict|result|veto)\b").is_match(before);
    (has_answer
        && (before.trim_start().starts_with('>') || prompt.contains(&message[span.clone()])))
        || (!is_labelled && (reports.is_match(before) || (has_words(before) && has_words(after))))
}

/// A veto with a slip in its JSON, or in plain words. It follows the `answer`, or has that answer
/// inside it. The `objects` are valid JSON, and have been weighed already.
pub fn sloppy<'a>(
    message: &'a str,
    answer: Option<Range<usize>>,
    objects: &[Range<usize>],
    prompt: &str,
) -> Option<&'a str> {
    let objection = pattern!(
        r#"(?imx)
          [{,] \s* [\\"'“”‘’]* status [\\"'“”‘’]* \s* : \s* [\\"'“”‘’]* (fail(ed|ure|ing)?|veto(ed)?|rejected) \b [\\"'“”‘’]* (\s*\})?
        | ^ [\ \t>*_\#`"'-]* ((final|overall|review)\ )? (status|verdict) [*_`"']* [\ \t]* [:=] [^\w\n]* (fail(ed|ure|ing)?|veto(ed)?|rejected) \b
        | \A [\s*_\#]* (fail(ed)?|veto) [*_]* ([.:!] | \s+[—–-] | $)"#
    );
    let is_heard = |found: &regex::Match<'_>| {
        let is_weighed = objects.iter().any(|object| object.contains(&found.start()));
        let is_block_quote = found.as_str().trim_start().starts_with('>');
        // Broken JSON goes on past the match, so only a closed object has prose after it.
        let is_closed = found.as_str().ends_with('}');
        let end = if is_closed { found.end() } else { message.len() };
        let span =
            found.start()..if found.as_str().contains(['{', ',']) { end } else { found.end() };
        let is_quote =
            !found.as_str().starts_with(',') && is_quoted(message, &span, prompt, answer.is_some());
        !is_weighed && !is_block_quote && !is_quote
    };
    let Range { start, end } = answer.clone().unwrap_or_default();
    let is_open = |found: &regex::Match<'_>| {
        let since = &message[found.start()..start];
        let opened = since.matches('{').count() + usize::from(since.starts_with(','));
        found.as_str().starts_with(['{', ',']) && opened > since.matches('}').count()
    };
    // Past this many, the rest count as heard, since weighing each takes a search of the prompt.
    let later = objection.find_iter(message).filter(|found| found.start() >= end).enumerate();
    let after =
        later.filter(|(at, found)| *at > 500 || is_heard(found)).map(|(_, found)| found).next();
    let around = || objection.find_iter(&message[..start]).last().filter(is_open).filter(is_heard);
    after.or_else(around).map(|found| &message[found.start()..])
}
