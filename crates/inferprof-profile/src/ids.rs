//! Each table has its own type of id, so that an id cannot index the wrong table.

/// Lets a `Vec` of `$row` be indexed by `$id`, which must have a method `index`.
macro_rules! index_table_by {
    ($id:ty, $row:ty) => {
        impl std::ops::Index<$id> for Vec<$row> {
            type Output = $row;

            #[inline]
            fn index(&self, id: $id) -> &$row {
                &self[id.index()]
            }
        }

        impl std::ops::IndexMut<$id> for Vec<$row> {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $row {
                &mut self[id.index()]
            }
        }
    };
}

/// Defines `$id` as the number of a row in a table of `$row`.
macro_rules! row_id {
    ($id:ident, $row:ty) => {
        #[doc = concat!("Identifies one [`", stringify!($row), "`] of a profile.")]
        #[derive(
            Clone,
            Copy,
            Debug,
            Default,
            PartialEq,
            Eq,
            PartialOrd,
            Ord,
            Hash,
            borsh::BorshSerialize,
            borsh::BorshDeserialize,
        )]
        pub struct $id(pub u32);

        impl $id {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        crate::ids::index_table_by!($id, $row);
    };
}

pub(crate) use {index_table_by, row_id};
