//! Roots, paths and tiles, against RFC 6962's recursive definitions.

use std::{collections::HashMap, convert::Infallible};

use pith_signer_core::{
    digest::Digest,
    log::{Head, Tile, TileReader, Tree, leaf_hash, root_of},
};
use pith_signer_fixtures::{Registry, at, naive_path, naive_root};

fn leaves(count: usize) -> Vec<Digest> {
    (0..count as u64)
        .map(|n| leaf_hash(&n.to_be_bytes()))
        .collect()
}

/// Checks each of `sizes`, through the tiles of a log that has grown to the last of them.
fn check(sizes: &[usize], indexes: impl Fn(usize) -> Vec<usize>) {
    let leaves = leaves(*sizes.last().unwrap());
    let mut tree = Tree::default();
    let mut heads = HashMap::new();
    let mut levels = [leaves.clone(), vec![], vec![]];
    for leaf in &leaves {
        tree.push(*leaf, |node| {
            assert_eq!(node.index as usize, levels[usize::from(node.level)].len());
            levels[usize::from(node.level)].push(node.hash);
        });
        heads.insert(tree.size() as usize, tree.head());
    }
    let mut reader = TileReader::new(tree.size(), |tile: Tile| {
        let level = &levels[usize::from(tile.kind.level())];
        Ok::<_, Infallible>(level[tile.span().start as usize..tile.span().end as usize].to_vec())
    });
    for &size in sizes {
        let head = Head {
            size: size as u64,
            root: naive_root(&leaves[..size]),
        };
        assert_eq!((heads[&size], root_of(&leaves[..size])), (head, head.root));
        let mut resumed = reader.tree(head.size).unwrap();
        assert_eq!(resumed.head(), head);
        leaves[size..]
            .iter()
            .for_each(|leaf| resumed.push(*leaf, drop));
        assert_eq!(resumed.head(), tree.head());
        for index in indexes(size) {
            let path = reader.path(index as u64, head.size).unwrap();
            assert_eq!(
                path,
                naive_path(index, &leaves[..size]),
                "{index} of {size}"
            );
            assert_eq!(
                head.prefix_through(index as u64, leaves[index], &path),
                Some(heads[&(index + 1)])
            );
        }
    }
}

#[test]
fn the_empty_tree_has_the_hash_of_nothing() {
    assert_eq!(
        Head::empty(),
        Head {
            size: 0,
            root: Digest::of("")
        }
    );
    assert_eq!(Head::empty().prefix_through(0, Digest::of(""), &[]), None);
}

#[test]
fn small_trees_match_the_naive_tree_at_every_index() {
    check(&Vec::from_iter(1..=33), |size| (0..size).collect());
}

#[test]
fn trees_around_one_tile_match_the_naive_tree() {
    check(&[255, 256, 257, 511, 512, 513], |size| {
        vec![0, 127, 254, size - 2, size - 1]
    });
}

#[test]
fn trees_around_a_tile_of_tiles_match_the_naive_tree() {
    check(&[65_535, 65_536, 65_537, 65_793], |size| {
        vec![256, size - 1]
    });
}

#[test]
fn a_path_proves_nothing_once_anything_is_changed() {
    let leaves = leaves(13);
    let head = Head {
        size: 13,
        root: naive_root(&leaves),
    };
    let path = naive_path(12, &leaves);
    assert_eq!(head.prefix_through(12, leaves[12], &path), Some(head));
    for index in [0, 11, 13, u64::MAX] {
        assert_eq!(head.prefix_through(index, leaves[12], &path), None);
    }
    for path in [
        vec![path[0]],
        vec![path[1], path[0]],
        vec![path[0], path[1], path[1]],
    ] {
        assert_eq!(head.prefix_through(12, leaves[12], &path), None);
    }
    assert_eq!(head.prefix_through(12, leaves[11], &path), None);
    assert_eq!(
        Head {
            size: u64::MAX,
            ..head
        }
        .prefix_through(12, leaves[12], &path),
        None
    );
}

#[test]
fn a_proof_shows_only_true_heads_and_among_them_the_one_that_ends_with_its_entry() {
    let mut registry = Registry::new();
    for number in 0..20 {
        registry.issue(1, &number.to_string(), at(1));
    }
    for size in 1..=registry.size() {
        for index in 0..size {
            let mut proof = registry.proof(index, size);
            let heads = proof.earlier_heads(|_| true);
            assert_eq!(heads.len(), proof.path.len());
            assert!(heads.iter().all(|head| *head == registry.head(head.size)));
            assert!(index + 1 == size || heads.contains(&registry.head(index + 1)));
            proof.entry.time = at(2);
            assert_eq!(proof.earlier_heads(|_| true), []);
        }
    }
}

/// `SUBPROOF` of RFC 6962, section 2.1.2.
fn naive_consistency(old: usize, leaves: &[Digest], is_whole: bool) -> Vec<Digest> {
    if old == leaves.len() {
        return Vec::from_iter((!is_whole).then(|| naive_root(leaves)));
    }
    let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
    if old <= left.len() {
        [
            naive_consistency(old, left, is_whole),
            vec![naive_root(right)],
        ]
        .concat()
    } else {
        [
            naive_consistency(old - left.len(), right, false),
            vec![naive_root(left)],
        ]
        .concat()
    }
}

#[test]
fn a_consistency_proof_is_the_rfcs_and_holds_for_its_two_heads_alone() {
    let leaves = leaves(40);
    let head = |size: usize| Head {
        size: size as u64,
        root: naive_root(&leaves[..size]),
    };
    let forked = |head: Head| Head {
        root: Digest::of("another root"),
        ..head
    };
    let mut reader = TileReader::new(40, |_| Ok::<_, Infallible>(leaves.clone()));
    for new in 1..=40 {
        assert!(head(new).extends(Head::empty(), &[]));
        assert!(!head(new).extends(Head::empty(), &leaves[..1]));
        assert!(!head(new).extends(forked(Head::empty()), &[]));
        for old in 1..=new {
            let proof = reader.consistency(old as u64, new as u64).unwrap();
            assert_eq!(proof, naive_consistency(old, &leaves[..new], true));
            assert!(head(new).extends(head(old), &proof));
            assert!(!head(new).extends(forked(head(old)), &proof));
            assert!(!forked(head(new)).extends(head(old), &proof));
            assert_eq!(head(old).extends(head(new), &proof), old == new);
            for position in 0..proof.len() {
                let mut altered = proof.clone();
                altered[position].0[0] ^= 1;
                assert!(!head(new).extends(head(old), &altered));
            }
        }
    }
}
