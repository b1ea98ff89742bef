//! Weighted groups of features: listed, or taken from a tree or a directed acyclic graph.

use std::ops::Range;

use crate::error::{check_length, check_non_negative};
use crate::{Error, Result, limits};

/// Groups of features, by index, each with a weight ω_g. They may overlap.
///
/// A feature that is in no group gets one of its own, with weight 1, so nothing escapes the
/// penalty by oversight. To leave features unpenalised, give their group a weight of 0.
///
/// | To keep a feature only if its parents are kept | Use with |
/// |---|---|
/// | [`tree`](Self::tree), [`descendants`](Self::descendants) | [`GroupLasso`](super::GroupLasso) |
/// | [`ancestors`](Self::ancestors) | [`LatentGroupLasso`](super::LatentGroupLasso) |
#[derive(Clone, Debug, PartialEq)]
pub struct Groups {
    n_features: usize,
    /// Group g is `members[starts[g]..starts[g + 1]]`.
    members: Vec<usize>,
    starts: Vec<usize>,
    /// How many groups the caller listed. The rest hold the features left over.
    listed: usize,
    /// The listed groups' weights, unless they follow from their sizes.
    weights: Option<Vec<f64>>,
    smallest_first: Vec<usize>,
    nested: bool,
}

fn invalid<T>(reason: String) -> Result<T> {
    Err(Error::InvalidGroups { reason })
}

fn check_size(found: usize) -> Result<()> {
    limits::check("the groups' total size", found, limits::MAX_GROUP_MEMBERS)
}

impl Groups {
    /// The listed groups of the features `0..n_features`, each weighted by √(its size).
    ///
    /// # Errors
    /// [`Error::InvalidGroups`] if a group is empty, repeats a feature or names one out of range.
    /// [`Error::TooLarge`] past [`limits::MAX_GROUP_MEMBERS`].
    pub fn new<G>(n_features: usize, groups: impl IntoIterator<Item = G>) -> Result<Self>
    where
        G: IntoIterator<Item = usize>,
    {
        check_size(n_features)?;
        let (mut members, mut starts) = (Vec::new(), vec![0]);
        let mut last_group = vec![None; n_features];
        for (group, features) in groups.into_iter().enumerate() {
            for feature in features {
                let Some(last) = last_group.get_mut(feature) else {
                    return invalid(format!(
                        "group {group} holds feature {feature}, but there are {n_features} features"
                    ));
                };
                if last.replace(group) == Some(group) {
                    return invalid(format!("group {group} holds feature {feature} twice"));
                }
                members.push(feature);
            }
            if members.len() == starts[group] {
                return invalid(format!("group {group} is empty"));
            }
            check_size(members.len())?;
            starts.push(members.len());
        }
        let listed = starts.len() - 1;
        for feature in (0..n_features).filter(|&feature| last_group[feature].is_none()) {
            members.push(feature);
            starts.push(members.len());
        }
        let mut smallest_first: Vec<usize> = (0..starts.len() - 1).collect();
        smallest_first.sort_by_key(|&group| starts[group + 1] - starts[group]);
        let (weights, nested) = (None, false);
        let groups = Self { n_features, members, starts, listed, weights, smallest_first, nested };
        Ok(Self { nested: groups.find_nested(), ..groups })
    }

    /// One group of weight 1 for each feature, holding it and all below it in the forest where
    /// `parents[j]` is the parent of feature j.
    ///
    /// # Errors
    /// As for [`descendants`](Self::descendants).
    pub fn tree(parents: &[Option<usize>]) -> Result<Self> {
        let edge = |(child, parent): (usize, &Option<usize>)| parent.map(|parent| (parent, child));
        Self::descendants(parents.len(), parents.iter().enumerate().filter_map(edge))
    }

    /// One group of weight 1 for each feature, holding it and its descendants in the graph of
    /// (parent, child) `edges`.
    ///
    /// # Errors
    /// [`Error::InvalidGroups`] if an edge is out of range or the edges form a cycle.
    /// [`Error::TooLarge`] past [`limits::MAX_GROUP_MEMBERS`].
    pub fn descendants(
        n_features: usize,
        edges: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<Self> {
        Self::new(n_features, reachable(n_features, edges)?)?.weights(vec![1.0; n_features])
    }

    /// One group for each feature, holding it and its ancestors in the graph of (parent, child)
    /// `edges`, and weighted by √(its size).
    ///
    /// # Errors
    /// As for [`descendants`](Self::descendants).
    pub fn ancestors(
        n_features: usize,
        edges: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<Self> {
        let upwards = edges.into_iter().map(|(parent, child)| (child, parent));
        Self::new(n_features, reachable(n_features, upwards)?)
    }

    /// Sets one weight for each listed group.
    ///
    /// # Errors
    /// If the count is wrong, or a weight is negative or not finite.
    pub fn weights(mut self, weights: impl Into<Vec<f64>>) -> Result<Self> {
        let weights = weights.into();
        check_length("the list of group weights", self.listed, weights.len())?;
        weights.iter().try_for_each(|&weight| check_non_negative("group weight", weight))?;
        self.weights = Some(weights);
        Ok(self)
    }

    /// Each group's features and weight: the listed groups, then those of the features left over.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[usize], f64)> {
        (0..self.len()).map(|group| (self.group(group), self.weight(group)))
    }

    pub(super) fn n_features(&self) -> usize {
        self.n_features
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn members(&self) -> &[usize] {
        &self.members
    }

    /// Where a group lies in [`members`](Self::members).
    pub(super) fn span(&self, group: usize) -> Range<usize> {
        self.starts[group]..self.starts[group + 1]
    }

    pub(super) fn group(&self, group: usize) -> &[usize] {
        &self.members[self.span(group)]
    }

    pub(super) fn weight(&self, group: usize) -> f64 {
        let given = self.weights.as_ref().and_then(|weights| weights.get(group));
        given.copied().unwrap_or_else(|| (self.span(group).len() as f64).sqrt())
    }

    /// Each group's Euclidean norm at `point`, and its weight.
    pub(super) fn norms(&self, point: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        let squares = |members: &[usize]| members.iter().map(|&j| point[j] * point[j]).sum::<f64>();
        self.iter().map(move |(members, weight)| (squares(members).sqrt(), weight))
    }

    /// An order in which every group comes after those that it contains.
    pub(super) fn smallest_first(&self) -> &[usize] {
        &self.smallest_first
    }

    /// Whether any two groups are disjoint or one holds the other.
    pub(super) fn is_nested(&self) -> bool {
        self.nested
    }

    pub(super) fn is_disjoint(&self) -> bool {
        self.members.len() == self.n_features
    }

    pub(super) fn check_dimension(&self, dimension: usize) -> Result<()> {
        if dimension == self.n_features {
            return Ok(());
        }
        invalid(format!("they are for {} features, but there are {dimension}", self.n_features))
    }

    /// The same groups where feature j has become the coefficients `spans[j]`.
    pub(super) fn expand(&self, spans: &[Range<usize>]) -> Result<Self> {
        self.check_dimension(spans.len())?;
        let expanded =
            self.iter().map(|(members, _)| members.iter().flat_map(|&j| spans[j].clone()));
        let groups = Self::new(spans.last().map_or(0, |span| span.end), expanded)?;
        Ok(Self { weights: self.weights.clone(), listed: self.listed, ..groups })
    }

    /// From the largest down, each group must lie wholly within the last that held any of it.
    fn find_nested(&self) -> bool {
        let mut holder = vec![None; self.n_features];
        self.smallest_first.iter().rev().all(|&group| {
            let members = self.group(group);
            let parent = holder[members[0]];
            members.iter().all(|&j| holder[j].replace(group) == parent)
        })
    }
}

/// For each node, itself and all that the edges lead to from it.
fn reachable(
    n_nodes: usize,
    edges: impl IntoIterator<Item = (usize, usize)>,
) -> Result<Vec<Vec<usize>>> {
    check_size(n_nodes)?;
    let mut next = vec![Vec::new(); n_nodes];
    for (edge, (from, to)) in edges.into_iter().enumerate() {
        let feature = from.max(to);
        if feature >= n_nodes {
            return invalid(format!(
                "edge {edge} joins feature {feature}, but there are {n_nodes} features"
            ));
        }
        next[from].push(to);
    }
    let mut seen_from = vec![None; n_nodes];
    let mut total = 0;
    let search = |root: usize| {
        let (mut found, mut visited) = (vec![root], 0);
        while let Some(&node) = found.get(visited) {
            visited += 1;
            for &to in &next[node] {
                if to == root {
                    return invalid(format!("feature {root} is its own ancestor"));
                }
                if seen_from[to].replace(root) != Some(root) {
                    found.push(to);
                }
            }
        }
        total += found.len();
        check_size(total)?;
        found.sort_unstable();
        Ok(found)
    };
    (0..n_nodes).map(search).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lists(groups: &Groups) -> Vec<&[usize]> {
        groups.iter().map(|(members, _)| members).collect()
    }

    #[test]
    fn a_diamond_gives_its_descendant_and_ancestor_sets() {
        let edges = [(0, 1), (0, 2), (1, 3), (2, 3)];
        let down = Groups::descendants(4, edges).unwrap();
        assert_eq!(lists(&down), [&[0, 1, 2, 3][..], &[1, 3], &[2, 3], &[3]]);
        assert!(!down.is_nested());
        let up = Groups::ancestors(4, edges).unwrap();
        assert_eq!(lists(&up), [&[0][..], &[0, 1], &[0, 2], &[0, 1, 2, 3]]);
    }

    #[test]
    fn a_forest_is_nested_but_not_disjoint() {
        let groups = Groups::tree(&[Some(2), Some(2), None, Some(0), None]).unwrap();
        assert!(groups.is_nested() && !groups.is_disjoint());
    }

    #[test]
    fn a_feature_left_over_gets_a_group_of_weight_one() {
        let groups = Groups::new(3, [[0, 2]]).unwrap().weights([5.0]).unwrap();
        assert_eq!(groups.iter().collect::<Vec<_>>(), [(&[0, 2][..], 5.0), (&[1], 1.0)]);
    }
}
