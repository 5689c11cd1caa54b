use super::*;
use fastrand::Rng;

/// What a stream holds, however it is packed.
#[derive(Debug, PartialEq)]
enum Event {
    Enter(u32),
    Record(u32, Vec<u64>, Option<Vec<u8>>),
    End,
}

fn number(rng: &mut Rng) -> u64 {
    rng.u64(..) >> rng.u32(..64)
}

fn scalar(rng: &mut Rng) -> Field {
    match rng.u8(..4) {
        0 => Field::Literal(rng.u64(..3)),
        1 => Field::Fixed(rng.u32(1..=32)),
        2 => Field::Vbr(rng.u32(2..=32)),
        _ => Field::Char6,
    }
}

fn value_for(field: Field, rng: &mut Rng) -> u64 {
    match field {
        Field::Literal(value) => value,
        Field::Fixed(width) => rng.u64(..1 << width),
        Field::Char6 => rng.choice(b"azAZ09._").map_or(0, |&byte| byte.into()),
        _ => number(rng),
    }
}

/// Defines an abbreviation and writes a record with it, which now and then does not fit.
fn write_record(writer: &mut Writer<'_>, rng: &mut Rng) -> Event {
    let mut fields = vec![Field::Vbr(6)];
    fields.extend((0..rng.u8(..5)).map(|_| scalar(rng)));
    let mut operands: Vec<_> = fields[1..].iter().map(|&field| value_for(field, rng)).collect();
    let mut blob = None;
    match rng.u8(..3) {
        0 => {
            let item = scalar(rng);
            fields.extend([Field::Array, item]);
            operands.extend((0..rng.u8(..40)).map(|_| value_for(item, rng)));
        }
        1 => {
            fields.push(Field::Blob);
            blob = Some((0..rng.u8(..10)).map(|_| rng.u8(..)).collect::<Vec<_>>());
        }
        _ => {}
    }
    if blob.is_none() && rng.u8(..4) == 0 {
        operands.truncate(rng.usize(..=operands.len()));
        operands.push(number(rng));
    }
    let (abbreviation, code) = (writer.define(&Abbreviation::new(fields).unwrap()), rng.u32(..));
    writer.record(abbreviation, code, &operands, blob.as_deref()).unwrap();
    Event::Record(code, operands, blob)
}

fn write_block(writer: &mut Writer<'_>, rng: &mut Rng, depth: u8, events: &mut Vec<Event>) {
    let id = rng.u32(1..1000);
    writer.enter_block(id, rng.u32(5..=32));
    events.push(Event::Enter(id));
    for _ in 0..rng.u8(..12) {
        if depth < 3 && rng.u8(..5) == 0 {
            write_block(writer, rng, depth + 1, events);
        } else {
            events.push(write_record(writer, rng));
        }
    }
    writer.end_block();
    events.push(Event::End);
}

fn read_block(data: &[u8], block: Block, events: &mut Vec<Event>) {
    let (info, mut record) = (BlockInfo::default(), Record::default());
    let mut cursor = Cursor::new(data, block, &info);
    events.push(Event::Enter(block.id));
    loop {
        match cursor.next(&mut record).unwrap() {
            Entry::Record => {
                let blob = record.blob.map(Vec::from);
                events.push(Event::Record(record.code, record.operands.clone(), blob));
            }
            Entry::Block(child) => read_block(data, child, events),
            Entry::Abbreviation => {}
            Entry::End => return events.push(Event::End),
        }
    }
}

#[test]
fn random_streams_round_trip() {
    for seed in 0..1000 {
        let (info, mut written, mut read) = (BlockInfo::default(), Vec::new(), Vec::new());
        let mut writer = Writer::new(&info);
        write_block(&mut writer, &mut Rng::with_seed(seed), 0, &mut written);
        let data = writer.finish();
        read_block(&data, Block::top_level(&data, 0).unwrap().unwrap(), &mut read);
        assert_eq!(read, written, "seed {seed}");
    }
}

#[test]
fn a_patch_reaches_bits_that_are_not_yet_flushed() {
    let mut bits = BitWriter::default();
    bits.fixed(0b101, 3);
    bits.fixed(0, 32);
    bits.patch(3, u32::MAX);
    assert_eq!(bits.finish(), [0xfd, 0xff, 0xff, 0xff, 0b111, 0, 0, 0]);
}

#[test]
fn a_blob_needs_an_abbreviation() {
    let info = BlockInfo::default();
    let mut writer = Writer::new(&info);
    writer.enter_block(8, 3);
    assert!(writer.record(UNABBREVIATED, 1, &[], Some(b"bytes")).is_err());
}

#[test]
fn malformed_abbreviations_are_refused() {
    use Field::{Array, Blob, Char6, Fixed, Vbr};
    let shapes: [&[Field]; 6] =
        [&[], &[Blob], &[Char6, Array], &[Char6, Blob, Char6], &[Fixed(33)], &[Vbr(1)]];
    for fields in shapes {
        assert!(Abbreviation::new(fields).is_err(), "{fields:?}");
    }
}
