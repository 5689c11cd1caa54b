//! Decompression that stops when it is told to.

use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};
use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::Fault;

/// The start of what some bytes expand to.
pub(super) struct Expansion {
    pub(super) bytes: Vec<u8>,
    /// `Ok(true)` if that is all of it.
    pub(super) is_whole: Result<bool, Fault>,
}

/// Expands zstd or zlib data, and stops soon after `length` bytes.
pub(super) fn expand(stored: &[u8], length: usize) -> Expansion {
    if stored.starts_with(b"\x28\xb5\x2f\xfd") {
        let mut decoder = FrameDecoder::new();
        let decoded = zstd(&mut decoder, stored, length);
        // The decoder holds back a window of up to 128 MiB until it has seen the last block.
        const EMPTY_LAST_BLOCK_AND_CHECKSUM: &[u8] = &[1, 0, 0, 0, 0, 0, 0];
        if !decoder.is_finished() {
            let _ =
                decoder.decode_blocks(EMPTY_LAST_BLOCK_AND_CHECKSUM, BlockDecodingStrategy::All);
        }
        let is_whole = decoded.map_err(|_| "its zstd data is invalid or cut short");
        return Expansion { bytes: decoder.collect().unwrap_or_default(), is_whole };
    }
    match decompress_to_vec_zlib_with_limit(stored, length) {
        Ok(bytes) => Expansion { bytes, is_whole: Ok(true) },
        Err(error) => {
            let is_whole = match error.status {
                TINFLStatus::HasMoreOutput => Ok(false),
                _ => Err("it is valid neither as zstd nor as zlib"),
            };
            Expansion { bytes: error.output, is_whole }
        }
    }
}

fn zstd(
    decoder: &mut FrameDecoder,
    mut stored: &[u8],
    length: usize,
) -> Result<bool, FrameDecoderError> {
    decoder.init(&mut stored)?;
    decoder.decode_blocks(stored, BlockDecodingStrategy::UptoBytes(length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_window_does_not_delay_the_stop() {
        let mut frame = b"\x28\xb5\x2f\xfd\x00\x88".to_vec();
        frame.extend([0x02, 0x00, 0x10, 7].repeat(1000));
        let start = expand(&frame, 12);
        assert_eq!((start.bytes, start.is_whole), (vec![7; 128 << 10], Ok(false)));
    }

    #[test]
    fn data_that_is_cut_short_still_counts() {
        let start = expand(b"\x28\xb5\x2f\xfd\x00\x88\x02\x00\x10\x07", 1 << 20);
        assert!(start.is_whole.is_err() && start.bytes.len() == 128 << 10);
    }
}
