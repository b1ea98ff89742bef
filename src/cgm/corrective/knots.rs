//! One term's knots, and the coordinates in which its weights obey their constraints.
//!
//! When the first `order` moments of a measure vanish, some derivative of its spline is a sum of
//! B-splines of that order, and their coefficients are the coordinates. At degree 1 these are the
//! slopes between neighbouring knots. At order 0 they are the weights themselves.

use std::ops::RangeInclusive;

use crate::cgm::Basis;
use crate::cgm::data::Knot;
use crate::measure::factorial;

/// Something with one entry per coordinate, which must follow when the knots change.
pub(super) trait Entries {
    fn insert_zero(&mut self, index: usize);
    fn remove_entry(&mut self, index: usize);
    /// Sets entry `index` to `own` times itself plus some multiple of another entry.
    fn blend(&mut self, index: usize, own: f64, other: Option<(usize, f64)>);
}

impl Entries for Vec<f64> {
    fn insert_zero(&mut self, index: usize) {
        self.insert(index, 0.0);
    }

    fn remove_entry(&mut self, index: usize) {
        self.remove(index);
    }

    fn blend(&mut self, index: usize, own: f64, other: Option<(usize, f64)>) {
        self[index] = own * self[index] + other.map_or(0.0, |(other, share)| share * self[other]);
    }
}

#[derive(Clone, Debug)]
pub(super) struct Knots {
    order: usize,
    is_monotone: bool,
    list: Vec<Knot>,
    /// For each coordinate, the weights that it puts on its `order + 1` knots.
    jumps: Vec<[f64; 5]>,
    /// For each coordinate, whether a monotone term holds this slope at zero.
    flat: Vec<bool>,
}

impl Knots {
    pub(super) fn new(basis: Basis) -> Self {
        let (order, is_monotone) = (basis.order(), basis.slope_sign().is_some());
        Self { order, is_monotone, list: Vec::new(), jumps: Vec::new(), flat: Vec::new() }
    }

    pub(super) fn list(&self) -> &[Knot] {
        &self.list
    }

    pub(super) fn n_coordinates(&self) -> usize {
        self.jumps.len()
    }

    pub(super) fn flat(&self) -> &[bool] {
        &self.flat
    }

    pub(super) fn set_flat(&mut self, coordinate: usize, is_flat: bool) {
        self.flat[coordinate] = is_flat;
    }

    /// The weight of a knot, as (coordinate, factor) pairs.
    #[inline(always)]
    pub(super) fn weight_factors(&self, knot: usize) -> impl Iterator<Item = (usize, f64)> {
        let coordinates = knot.saturating_sub(self.order)..(knot + 1).min(self.jumps.len());
        coordinates.map(move |coordinate| (coordinate, self.jumps[coordinate][knot - coordinate]))
    }

    #[inline(always)]
    pub(super) fn weight(&self, knot: usize, coordinates: &[f64]) -> f64 {
        self.weight_factors(knot).map(|(index, factor)| factor * coordinates[index]).sum()
    }

    /// A knot that can carry no weight: there are too few, or it has flats on both sides.
    pub(super) fn find_idle(&self) -> Option<usize> {
        let is_idle = |&knot: &usize| self.weight_factors(knot).all(|(index, _)| self.flat[index]);
        let could_be_idle = self.is_monotone || self.jumps.is_empty();
        (0..if could_be_idle { self.list.len() } else { 0 }).find(is_idle)
    }

    /// Adds a knot without changing the function, by Boehm's rule, and returns a coordinate that
    /// gives it weight. The term's coordinates start at `offset` in each of `followers`.
    pub(super) fn insert(
        &mut self,
        knot: Knot,
        offset: usize,
        followers: [&mut dyn Entries; 2],
    ) -> Option<usize> {
        let index = self.list.binary_search_by(|held| held.position.total_cmp(&knot.position));
        let index = index.err()?;
        self.list.insert(index, knot);
        if self.list.len() <= self.order {
            return None;
        }
        let (lowest, new) = self.touching(index).into_inner();
        let is_interior = lowest < new;
        self.flat.insert(new, self.is_monotone && (!is_interior || self.flat[lowest]));
        self.jumps.insert(new, [0.0; 5]);
        self.update_jumps(lowest..=new);
        for entries in followers {
            entries.insert_zero(offset + new);
            for coordinate in (lowest..=new).rev().filter(|&i| i + self.order > index) {
                let share = self.share(coordinate, index);
                let below = (coordinate > 0).then(|| (offset + coordinate - 1, 1.0 - share));
                entries.blend(offset + coordinate, share, below);
            }
        }
        Some(self.redundant(index))
    }

    /// Undoes [`insert`](Self::insert) for a knot whose weight is zero in all `followers`.
    pub(super) fn remove(&mut self, index: usize, offset: usize, followers: [&mut dyn Entries; 2]) {
        if self.jumps.is_empty() {
            self.list.remove(index);
            return;
        }
        let (lowest, highest) = self.touching(index).into_inner();
        // A flat stays flat when it swallows its neighbour.
        let gone = (lowest..=highest).find(|&i| !self.flat[i] && self.is_beside_flat(index));
        let gone = gone.unwrap_or_else(|| self.redundant(index));
        for entries in followers {
            for coordinate in (lowest..gone).filter(|&i| i + self.order > index) {
                let share = self.share(coordinate, index);
                let below = (coordinate > 0).then(|| (offset + coordinate - 1, 1.0 - 1.0 / share));
                entries.blend(offset + coordinate, 1.0 / share, below);
            }
            for coordinate in (gone + 1..=highest).rev().filter(|&i| i < index) {
                let rest = 1.0 - self.share(coordinate, index);
                let above =
                    (coordinate < highest).then(|| (offset + coordinate + 1, 1.0 - 1.0 / rest));
                entries.blend(offset + coordinate, 1.0 / rest, above);
            }
            entries.remove_entry(offset + gone);
        }
        self.list.remove(index);
        self.jumps.remove(gone);
        self.flat.remove(gone);
        if lowest < highest {
            self.update_jumps(lowest..=highest - 1);
        }
    }

    fn is_beside_flat(&self, knot: usize) -> bool {
        self.touching(knot).any(|coordinate| self.flat[coordinate])
    }

    /// The coordinates whose B-splines have this knot. There must be one.
    fn touching(&self, knot: usize) -> RangeInclusive<usize> {
        knot.saturating_sub(self.order)..=knot.min(self.list.len() - self.order - 1)
    }

    fn width(&self, coordinate: usize) -> f64 {
        self.list[coordinate + self.order].position - self.list[coordinate].position
    }

    /// How far along a B-spline's support a knot is, from 0 to 1.
    fn share(&self, coordinate: usize, knot: usize) -> f64 {
        (self.list[knot].position - self.list[coordinate].position) / self.width(coordinate)
    }

    /// The coordinate that the others determine when the knot has no weight, chosen so that
    /// solving for them never divides by less than ½.
    fn redundant(&self, knot: usize) -> usize {
        let (mut chosen, highest) = self.touching(knot).into_inner();
        while chosen < highest
            && (self.share(chosen + 1, knot) >= 0.5
                || (self.share(chosen, knot) >= 0.5 && self.width(chosen + 1) < self.width(chosen)))
        {
            chosen += 1;
        }
        chosen
    }

    fn update_jumps(&mut self, coordinates: RangeInclusive<usize>) {
        for coordinate in coordinates {
            let knots = &self.list[coordinate..=coordinate + self.order];
            let scale = match self.order {
                0 => 1.0,
                order => factorial(order - 1) * self.width(coordinate),
            };
            for (jump, knot) in self.jumps[coordinate].iter_mut().zip(knots) {
                let others = knots.iter().filter(|other| other.position != knot.position);
                *jump = scale / others.map(|other| other.position - knot.position).product::<f64>();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::cgm::Tails;

    #[test]
    fn insertion_keeps_the_weights_and_removal_undoes_it() {
        let knot = |position| Knot { position, ..Knot::default() };
        for (degree, tails) in (0..4).flat_map(|k| [(k, Tails::Flat), (k, Tails::Level)]) {
            let mut knots = Knots::new(Basis { degree, tails, ..Basis::default() });
            let (mut original, mut twin) = (Vec::new(), Vec::new());
            for position in [0.0, 1.0, 1.5, 4.0, 4.1, 7.0, 9.0] {
                knots.insert(knot(position), 0, [&mut original, &mut twin]);
            }
            original = (0..original.len()).map(|i| (i as f64 + 0.5).cos()).collect();
            let weights: Vec<f64> = (0..7).map(|k| knots.weight(k, &original)).collect();
            for (index, position) in [-1.0, 0.1, 1.4, 2.0, 4.05, 6.9, 8.0, 10.0].iter().enumerate()
            {
                let mut coordinates = original.clone();
                knots.insert(knot(*position), 0, [&mut coordinates, &mut twin]);
                let mut found: Vec<f64> = (0..8).map(|k| knots.weight(k, &coordinates)).collect();
                assert_abs_diff_eq!(found.remove(index), 0.0, epsilon = 1e-11);
                assert_abs_diff_eq!(found[..], weights[..], epsilon = 1e-11);
                knots.remove(index, 0, [&mut coordinates, &mut twin]);
                assert_abs_diff_eq!(coordinates[..], original[..], epsilon = 1e-13);
            }
        }
    }
}
