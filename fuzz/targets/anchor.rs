//! Anchors, calendars' replies and lists of stamps: what is read can be written and read again.
#![no_main]

use pith_signer_core::{
    anchor::{Anchor, Stamp},
    digest::Digest,
    log::Head,
    voucher::{Page, Voucher, write_page},
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(anchor) = Anchor::decode(bytes) {
        let again = Anchor::decode(&anchor.encode()).unwrap();
        assert_eq!(again.entry(), anchor.entry());
        let claims = anchor.claims();
        assert_eq!(again.claims().len(), claims.len());
        assert!(again.claims().iter().all(|claim| claims.contains(claim)));
    }
    let head = Head {
        size: 1 << 20,
        root: Digest([7; 32]),
    };
    // A calendar's first reply, and then its upgrade.
    let (first, upgrade) = bytes.split_at(bytes.len() / 2);
    for reply in [bytes, first] {
        let Ok(mut stamp) = Stamp::from_reply(head, reply) else {
            continue;
        };
        for commitment in stamp.commitments() {
            let upgraded = stamp.upgrade(&commitment, upgrade);
            assert_eq!(upgraded == Ok(true), stamp.is_in_bitcoin());
        }
        assert_eq!(Stamp::decode(head.size, &stamp.encode()), Ok(stamp));
    }
    if let Ok(Ok(listed)) = str::from_utf8(bytes).map(|text| Page::Recent.read::<Stamp>(text)) {
        let again = Page::Recent.read::<Stamp>(&write_page(&listed));
        assert_eq!(again.unwrap().len(), listed.len());
    }
});
