//! Our signing and verification, held equal to ed25519-dalek's.

use curve25519_dalek::{EdwardsPoint, Scalar, constants::EIGHT_TORSION};
use data_encoding::BASE64;
use ed25519_dalek::{Signer, SigningKey, Verifier, VerifyingKey};
use pith_signer_core::public_key::{PublicKey, Signature};
use pith_signer_fixtures::key;
use pith_signer_secrets::private_key::PrivateKey;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use sha2::{Digest, Sha512};

/// Our answer, once it is seen to be that of `verify_strict`.
fn verifies(public: &[u8; 32], message: &[u8], signature: [u8; 64]) -> bool {
    let ours =
        PublicKey::from_slice(public).is_ok_and(|key| key.verifies(message, &Signature(signature)));
    let strict = VerifyingKey::from_bytes(public)
        .and_then(|key| key.verify_strict(message, &signature.into()));
    assert_eq!(ours, strict.is_ok());
    ours
}

/// A signature whose `R` is given as bytes, and is meant to be `nonce` times the base point.
fn sign_with(
    secret: Scalar,
    public: &[u8; 32],
    nonce: Scalar,
    r: [u8; 32],
    message: &[u8],
) -> [u8; 64] {
    let challenge =
        Scalar::from_bytes_mod_order_wide(&Sha512::digest([&r, public, message].concat()).into());
    [r, (nonce + challenge * secret).to_bytes()]
        .concat()
        .try_into()
        .unwrap()
}

#[test]
fn signatures_are_byte_equal_to_daleks_and_fail_with_any_bit_flipped() {
    let mut rng = StdRng::seed_from_u64(1);
    for bit in 0..512 {
        let seed = rng.random();
        let message: Vec<u8> = (0..bit % 200).map(|_| rng.random()).collect();
        let ours = PrivateKey::from_seed(&seed);
        let theirs = SigningKey::from_bytes(&seed);
        let public = *ours.public().bytes();
        let mut signature = ours.sign(&message).0;
        assert_eq!(public, theirs.verifying_key().to_bytes());
        assert_eq!(signature, theirs.sign(&message).to_bytes());
        assert!(verifies(&public, &message, signature));
        signature[bit / 8] ^= 1 << (bit % 8);
        assert!(!verifies(&public, &message, signature));
    }
}

#[test]
fn an_s_with_the_group_order_added_is_refused() {
    let mut signature = key(1).sign(b"m").0;
    for _ in 0..14 {
        let mut carry = 1;
        for (byte, order_less_one) in signature[32..].iter_mut().zip((-Scalar::ONE).to_bytes()) {
            let sum = u16::from(*byte) + u16::from(order_less_one) + carry;
            *byte = sum as u8;
            carry = sum >> 8;
        }
        assert!(!verifies(key(1).public().bytes(), b"m", signature));
    }
}

#[test]
fn an_r_of_small_order_is_refused_even_where_the_equation_holds() {
    // A key with a torsion part makes the equation hold for each such R, on one message in eight.
    let secret = Scalar::from(7_u8);
    let public = (EdwardsPoint::mul_base(&secret) + EIGHT_TORSION[1])
        .compress()
        .to_bytes();
    let lax = VerifyingKey::from_bytes(&public).unwrap();
    for r in EIGHT_TORSION.map(|point| point.compress().to_bytes()) {
        let mut signed =
            (0..=255).map(|byte| ([byte], sign_with(secret, &public, Scalar::ZERO, r, &[byte])));
        let (message, signature) = signed
            .find(|(m, s)| lax.verify(m, &(*s).into()).is_ok())
            .unwrap();
        assert!(!verifies(&public, &message, signature));
    }
}

#[test]
fn a_second_encoding_of_the_identity_is_refused_as_r() {
    let secret = Scalar::from(7_u8);
    let public = EdwardsPoint::mul_base(&secret).compress().to_bytes();
    let mut negative = [0; 32];
    let mut wrapped = [0xff; 32];
    negative[0] = 1;
    negative[31] = 0x80;
    wrapped[0] = 0xee;
    wrapped[31] = 0x7f;
    for r in [negative, wrapped] {
        assert!(!verifies(
            &public,
            b"m",
            sign_with(secret, &public, Scalar::ZERO, r, b"m")
        ));
    }
}

#[test]
fn points_of_mixed_order_get_daleks_answers() {
    let secret = Scalar::from(7_u8);
    let nonce = Scalar::from(9_u8);
    let mixed = |scalar| {
        EIGHT_TORSION.map(|part| {
            (EdwardsPoint::mul_base(&scalar) + part)
                .compress()
                .to_bytes()
        })
    };
    let pairs = mixed(secret)
        .into_iter()
        .flat_map(|public| mixed(nonce).map(|r| (public, r)));
    let accepted = pairs
        .filter(|(public, r)| verifies(public, b"m", sign_with(secret, public, nonce, *r, b"m")));
    assert!((1..64).contains(&accepted.count()));
}

#[test]
fn a_key_of_small_order_is_not_a_key() {
    assert!(
        EIGHT_TORSION
            .iter()
            .all(|point| PublicKey::from_slice(point.compress().as_bytes()).is_err())
    );
}

#[test]
fn base64_with_padding_in_the_middle_is_refused() {
    let in_two = |bytes: &[u8]| BASE64.encode(&bytes[..2]) + &BASE64.encode(&bytes[2..]);
    assert!(in_two(&key(1).sign(b"m").0).parse::<Signature>().is_err());
    assert!(
        in_two(key(1).public().bytes())
            .parse::<PublicKey>()
            .is_err()
    );
}
