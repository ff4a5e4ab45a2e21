//! Runs CEL's loop macros, over only the commands that a [`LoopPlan`] leaves.

use super::collections;
use super::eval::{Cache, Evaluator};
use super::node::{ExprNode, Loop, LoopKind};
use super::plan::{Join, LoopPlan};
use super::schema::Record;
use super::value::{Computed, Fault, List, Value, WRONG_TYPE};

/// Up to this many commands are visited sooner than they are indexed.
const FEW: usize = 8;

/// The commands that pass a loop's prefilter and own terms.
#[derive(Clone, Copy)]
pub struct Candidates<'a> {
    in_order: &'a [usize],
    /// Where the loop has a join: the same by rising id, and those ids.
    by_id: &'a [usize],
    ids: &'a [i64],
}

impl<'a> Candidates<'a> {
    fn with_id(self, id: i64) -> &'a [usize] {
        let range = self.ids.partition_point(|own| *own < id)..self.ids.partition_point(|own| *own <= id);
        self.by_id.get(range).unwrap_or_default()
    }
}

impl<'a> Evaluator<'a, '_> {
    pub fn items(&mut self, range: &'a ExprNode) -> Result<List<'a>, Fault> {
        let items = match self.eval(range)? {
            Value::Map(map) => self.meter.list(map.entries().map(|(key, _)| key))?,
            other => other,
        };
        if let Value::List(list) = items { Ok(list) } else { Err(WRONG_TYPE) }
    }

    pub fn repeat(
        &mut self,
        each: &'a Loop,
        range: &'a ExprNode,
        condition: &'a ExprNode,
        result: Option<&'a ExprNode>,
    ) -> Computed<'a> {
        let list = self.items(range)?;
        let chosen = match &each.plan {
            Some(plan) if list.len() > FEW => Some(self.narrow(plan, each.slot, list, condition.terms())?),
            _ => None,
        };
        let items = (0..chosen.map_or(list.len(), <[usize]>::len))
            .filter_map(|turn| list.get(chosen.map_or(Some(turn), |chosen| chosen.get(turn).copied())?));
        let passes = |evaluator: &mut Self, item| {
            evaluator.bind(each.slot, item);
            evaluator.test(condition)
        };
        if let LoopKind::Exists | LoopKind::All = each.kind {
            return self.seek(items, each.kind == LoopKind::Exists, passes);
        }
        let mut kept = Vec::new();
        for item in items {
            if passes(self, item)? {
                self.meter.reserve(size_of::<Value>())?;
                kept.push((result.map_or(Ok(item), |result| self.eval(result))?, item));
            }
        }
        match each.kind {
            LoopKind::ExistsOne => Ok(Value::Bool(kept.len() == 1)),
            LoopKind::SortBy => collections::sort_by_key(&mut self.meter, kept),
            _ => self.meter.list(kept.into_iter().map(|(result, _)| result)),
        }
    }

    #[inline(never)]
    fn narrow(
        &mut self,
        plan: &LoopPlan,
        slot: usize,
        list: List<'a>,
        terms: &'a [ExprNode],
    ) -> Result<&'a [usize], Fault> {
        if self.refutes(&plan.outer_terms, terms)? {
            return Ok(&[]);
        }
        let candidates = match *self.cache(plan.cache) {
            Cache::Candidates(candidates) => candidates,
            _ => self.candidates(plan, slot, list, terms)?,
        };
        *self.cache(plan.cache) = Cache::Candidates(candidates);
        let Some(join) = &plan.join else { return Ok(candidates.in_order) };
        let wanted = terms.get(join.term).and_then(|term| term.args.get(join.operand)).ok_or(WRONG_TYPE)?;
        self.meter.spend(8)?;
        match (self.eval(wanted), join.among) {
            (Ok(Value::Int(id)), false) => Ok(candidates.with_id(id)),
            (Ok(Value::List(List::Ints(ids))), true) => {
                self.meter.spend(8 * ids.len())?;
                let mut found: Vec<_> = ids.iter().flat_map(|id| candidates.with_id(*id)).copied().collect();
                found.sort();
                found.dedup();
                self.meter.keep(&found)
            }
            _ => Ok(candidates.in_order),
        }
    }

    fn candidates(
        &mut self,
        plan: &LoopPlan,
        slot: usize,
        list: List<'a>,
        terms: &'a [ExprNode],
    ) -> Result<Candidates<'a>, Fault> {
        let clued = match &plan.clues {
            Some(clues) => self.facts.commands_with(clues, &mut self.meter)?,
            None => (0..list.len()).collect(),
        };
        let mut in_order = Vec::new();
        for position in clued {
            self.bind(slot, list.get(position).ok_or(WRONG_TYPE)?);
            if !self.refutes(&plan.own_terms, terms)? {
                in_order.push(position);
            }
        }
        let id_of = |join: &Join, position: usize| {
            let command = self.facts.analysis.commands.get(position)?;
            if let Value::Int(id) = (join.field.get)(Record::Command(command)) {
                Some((id, position))
            } else {
                None
            }
        };
        let mut joined: Vec<_> = plan
            .join
            .iter()
            .flat_map(|join| in_order.iter().filter_map(move |at| id_of(join, *at)))
            .collect();
        joined.sort();
        let (ids, by_id): (Vec<_>, Vec<_>) = joined.into_iter().unzip();
        Ok(Candidates {
            in_order: self.meter.keep(&in_order)?,
            by_id: self.meter.keep(&by_id)?,
            ids: self.meter.keep(&ids)?,
        })
    }

    /// Whether one of the terms at these positions is false.
    fn refutes(&mut self, positions: &[usize], terms: &'a [ExprNode]) -> Result<bool, Fault> {
        match self.seek(positions.iter().filter_map(|at| terms.get(*at)), false, Self::test) {
            Err(Fault::OverBudget) => Err(Fault::OverBudget),
            answer => Ok(matches!(answer, Ok(Value::Bool(false)))),
        }
    }
}
