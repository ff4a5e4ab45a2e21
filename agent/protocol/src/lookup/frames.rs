//! Questions and answers as frames. Each is one field: a letter for its kind, and then its text.

use super::question::{Answer, FileKind, Question};
use crate::frame::{Frame, Writer};

/// More entries than an honest answer has.
const MOST_ENTRIES: usize = 10_000;

pub fn encode_questions(questions: &[Question]) -> Vec<u8> {
    let mut frame = Writer::default();
    for question in questions {
        let text = match question {
            Question::Resolve(path) => format!("p{path}"),
            Question::Nearest { folder, name } => format!("n{folder}\0{name}"),
            Question::List(folder) => format!("l{folder}"),
            Question::Walk(folder) => format!("w{folder}"),
            Question::Read(path) => format!("r{path}"),
            Question::Variable(name) => format!("v{name}"),
            Question::Unsaved(request) => format!("u{request}"),
            Question::Identify(request) => format!("i{request}"),
        };
        frame = frame.field("question", text);
    }
    frame.finish()
}

/// The questions up to the first of a kind that a later release has added. `None` if the frame is no round of questions.
pub fn decode_questions(frame: &Frame) -> Option<Vec<Question>> {
    frame.has("question").then(|| frame.all("question").map_while(question).collect())
}

fn question(field: &[u8]) -> Option<Question> {
    let (letter, text) = field.split_first()?;
    let text = String::from_utf8_lossy(text).into_owned();
    Some(match letter {
        b'p' => Question::Resolve(text),
        b'n' => {
            let (folder, name) = text.rsplit_once('\0')?;
            Question::Nearest { folder: folder.into(), name: name.into() }
        }
        b'l' => Question::List(text),
        b'w' => Question::Walk(text),
        b'r' => Question::Read(text),
        b'v' => Question::Variable(text),
        b'u' => Question::Unsaved(text),
        b'i' => Question::Identify(text),
        _ => return None,
    })
}

pub fn encode_answers(answers: &[Answer]) -> Vec<u8> {
    let mut frame = Writer::default();
    for answer in answers {
        let text = match answer {
            Answer::Missing => "m".to_owned(),
            Answer::Failed => "x".to_owned(),
            Answer::Path { real, kind } => format!("p{}{real}", kind.map_or('-', letter_of)),
            Answer::Text(text) => format!("t{text}"),
            Answer::Entries { entries, is_whole } => {
                let mut text = String::from(if *is_whole { "e" } else { "s" });
                for (name, kind) in entries {
                    text.push(letter_of(*kind));
                    text.push_str(name);
                    text.push('\0');
                }
                text
            }
        };
        frame = frame.field("answer", text);
    }
    frame.finish()
}

/// The frame is its sender's word, so whatever is not well formed has failed.
pub fn decode_answers(frame: &Frame) -> Vec<Answer> {
    frame.all("answer").map(|field| answer(field).unwrap_or(Answer::Failed)).collect()
}

fn answer(field: &[u8]) -> Option<Answer> {
    let (letter, text) = std::str::from_utf8(field).ok()?.split_at_checked(1)?;
    Some(match letter {
        "m" => Answer::Missing,
        "t" => Answer::Text(text.into()),
        "p" => {
            let (kind, real) = text.split_at_checked(1)?;
            Answer::Path { real: real.into(), kind: kind_of(kind) }
        }
        "e" | "s" => {
            let entries = text.split_terminator('\0').take(MOST_ENTRIES).map(entry).collect::<Option<_>>()?;
            Answer::Entries { entries, is_whole: letter == "e" }
        }
        _ => return None,
    })
}

fn entry(text: &str) -> Option<(String, FileKind)> {
    let (kind, name) = text.split_at_checked(1)?;
    Some((name.into(), kind_of(kind)?))
}

fn letter_of(kind: FileKind) -> char {
    match kind {
        FileKind::File => 'f',
        FileKind::Folder => 'd',
        FileKind::Link => 'l',
        FileKind::Other => 'o',
    }
}

fn kind_of(letter: &str) -> Option<FileKind> {
    let kinds = [FileKind::File, FileKind::Folder, FileKind::Link, FileKind::Other];
    kinds.into_iter().find(|kind| letter.starts_with(letter_of(*kind)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: Vec<u8>) -> Frame {
        Frame::read_trusted(&mut bytes.as_slice()).unwrap()
    }

    #[test]
    fn every_kind_comes_back_as_it_was_sent() {
        let text = || "/a b/é\n".to_owned();
        let questions = vec![
            Question::Resolve(text()),
            Question::Nearest { folder: text(), name: ".git".into() },
            Question::List(text()),
            Question::Walk(text()),
            Question::Read(text()),
            Question::Variable(text()),
            Question::Unsaved(text()),
            Question::Identify(text()),
        ];
        assert_eq!(decode_questions(&read(encode_questions(&questions))), Some(questions));
        let answers = vec![
            Answer::Missing,
            Answer::Failed,
            Answer::Path { real: text(), kind: None },
            Answer::Path { real: text(), kind: Some(FileKind::Other) },
            Answer::Entries { entries: Vec::new(), is_whole: true },
            Answer::Entries {
                entries: vec![(text(), FileKind::Link), (text(), FileKind::Folder)],
                is_whole: false,
            },
            Answer::Text(String::new()),
        ];
        assert_eq!(decode_answers(&read(encode_answers(&answers))), answers);
    }

    #[test]
    fn a_question_of_a_later_release_ends_the_round_so_that_no_answer_is_out_of_place() {
        let frame = Writer::default().field("question", "vA").field("question", "?").field("question", "vB");
        assert_eq!(decode_questions(&read(frame.finish())), Some(vec![Question::Variable("A".into())]));
    }
}
