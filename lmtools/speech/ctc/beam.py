"""The prefix beam search (Hannun et al., 2014), a frame at a time, for many utterances in turn."""

from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import LANES, Floats, Ids, Longs, Records, inline, int64, kernel, stack_lanes
from lmtools.speech.ctc.answers import UNANSWERED, Answers, ask, hash_new_states, mix
from lmtools.speech.ctc.hypotheses import BLOCKED, DROPPED, POOL_IS_FULL, Rules, extend
from lmtools.speech.ctc.letter_model import BOUNDARY
from lmtools.speech.ctc.spelling import INNER_ROOT
from lmtools.text.word_table import ABSENT

STEP = np.dtype(
    [
        ("previous", "i4"),
        ("label", "i4"),  # Or `JOIN`.
        ("place", "i4"),  # The label's frame; or, at a join, the rival's last step.
        ("score", "f4"),  # At a join, these three are the rival's less the winner's.
        ("acoustic", "f4"),
        ("log_prob", "f4"),
    ]
)
"""The *trail* holds every hypothesis's labels as a chain of steps, from the last back to `NO_STEP`."""

NO_STEP = -1
JOIN = -1
"""The label of a step at which a rival with the same future was dropped. N-best lists take such turnings."""

UTTERANCE = np.dtype(
    [
        ("row", "i8"),  # The next row of the frames,
        ("stop", "i8"),  # and the end of this utterance's rows. If `row` reaches it, only `END` is left.
        ("frame", "i8"),  # The number of frames that have been read.
        ("count", "i8"),  # The number of hypotheses.
        ("narrowing", "f8"),  # How much less than `Rules.margin` the margin is, because the beam was full.
        ("must_end", "i8"),  # Whether `END` is to be read.
    ]
)

SLOT = np.dtype([("key", "i8"), ("stamp", "i4"), ("index", "i4")])

TRAIL_LENGTH, _ROUND, NEEDS_ROOM = range(3)

NEVER = -1e30
"""The logarithm of zero."""

_WIDENING = 0.5
"""Once the beam is full, the margin is only this much more than what its hypotheses span, and it grows by as much."""

_LABEL_SHARE = 0.8
"""A single label may use up this share of the margin."""

_ASKING_SLACK = 2.0
"""Words are asked for this far beyond the margin, since the best score usually drops in the course of a frame."""


class Workspace(NamedTuple):
    beams: Records
    """`[utterance, hypothesis]`, with the best of each utterance first."""
    utterances: Records
    pool: Records
    """The candidates of one frame."""
    slots: Records
    """A hash table into `pool`. A slot from an earlier round is free."""
    labels: Ids
    """The labels that are worth trying in one frame, the likeliest first."""
    trail: Records
    counts: Longs
    """The length of the trail, the number of the round, and whether the pool must grow."""


@inline
def log_add(a: float, b: float) -> float:
    larger, gap = max(a, b), abs(a - b)
    return larger if gap > 20 else float(larger + np.log1p(np.exp(-gap)))


@inline
def _first_with_key(work: Workspace, key: int, index: int) -> int:
    """The first index that was given with this key in this round."""
    mask = len(work.slots) - 1
    place = key & mask
    while work.slots[place].stamp == work.counts[_ROUND]:
        if work.slots[place].key == key:
            return int64(work.slots[place].index)
        place = (place + 1) & mask
    slot = work.slots[place]
    slot.key, slot.stamp, slot.index = key, work.counts[_ROUND], index
    return index


@inline
def _choose_labels(rules: Rules, frame: Floats, margin: float, labels: Ids) -> tuple[int, float]:
    """Fill `labels`. Return their number, and the score of the blank, which is that of all labels with no text."""
    best = frame[0]
    for log_prob in frame:
        best = max(best, log_prob)
    count, blank, least = 0, NEVER, best - min(margin, _LABEL_SHARE * rules.margin)
    for label in range(len(frame)):
        if rules.labels.first[label] == rules.labels.first[label + 1]:
            blank = log_add(blank, frame[label])
        elif frame[label] > least:
            place = min(count, len(labels) - 1)
            while place and frame[labels[place - 1]] < frame[label]:
                labels[place], place = labels[place - 1], place - 1
            labels[place], count = label, min(count + 1, len(labels))
            least = frame[labels[-1]] if count == len(labels) else least
    return count, blank


@inline
def _ask_ahead(
    rules: Rules, answers: Answers, beam: Records, frame: Floats, labels: Ids, margin: float
) -> bool:
    """Ask for the words that are likely to end in this frame, so that little work is redone. Are all answered?"""
    rank, is_answered, nodes = 0, True, rules.trie.nodes
    while rank < len(labels) and rules.labels.symbols[rules.labels.first[labels[rank]]] != BOUNDARY:
        rank += 1
    if rank < len(labels) or rules.can_split:
        boundary_cost = 0 if rules.can_split else frame[labels[0]] - frame[labels[rank]]
        least = beam[0].score - margin + boundary_cost - _ASKING_SLACK
        for old in beam:
            if old.score > least and old.node > INNER_ROOT:
                first, stop = nodes[old.node].first_token, nodes[old.node + 1].first_token
                word = int64(rules.trie.tokens[first]) if first < stop else ABSENT
                is_answered &= ask(answers, old.state, word) != UNANSWERED
    return is_answered


@inline
def _carry_over(work: Workspace, beam: Records, frame: Floats, blank: float, needs_keys: bool) -> float:
    """Start the pool with the beam, as it is after a blank or its last label again. Return the best score."""
    best = NEVER
    for index, old in enumerate(beam):
        work.pool[index] = old
        new = work.pool[index]
        new.after_blank = old.score - old.prior + blank
        new.after_label = old.after_label + frame[old.last]
        new.largest = max(new.after_blank, new.after_label)
        best = max(best, new.largest + new.prior)
        if needs_keys:
            _first_with_key(work, mix(new.text, new.last), index)
    return best


@inline
def _absorb(work: Workspace, size: int, index: int, label: int, acoustic: float, trail: int) -> int:
    """Add `pool[index]` to the first `size` of the pool, or to the one of them with its text. Return where it went."""
    pool = work.pool
    place = _first_with_key(work, mix(pool[index].text, label), size)
    new = pool[place]
    if place == size:
        pool[size] = pool[index]
        new.after_blank, new.after_label, new.largest, new.last = NEVER, NEVER, NEVER, label
    new.after_label = log_add(new.after_label, acoustic)
    if acoustic > new.largest:
        new.largest, new.trail, new.is_new = acoustic, trail, True
    return place


@inline
def _candidates(
    rules: Rules, answers: Answers, work: Workspace, beam: Records, frame: Floats, margin: float
) -> int:
    """Fill the pool with what the hypotheses become in a frame, and return its size.

    An empty frame stands for the end of the utterance, where every hypothesis reads the label `END`.
    """
    pool, is_end, is_blocked = work.pool, len(frame) == 0, False
    label_count, best, size = 1, NEVER, 0
    work.counts[_ROUND] += 1
    if not is_end:
        label_count, blank = _choose_labels(rules, frame, margin, work.labels)
        if label_count and not _ask_ahead(rules, answers, beam, frame, work.labels[:label_count], margin):
            return BLOCKED
        best, size = _carry_over(work, beam, frame, blank, label_count > 0), len(beam)
    for old in beam:
        for rank in range(label_count):
            label = len(rules.labels.first) - 2 if is_end else int64(work.labels[rank])
            log_prob = 0.0 if is_end else frame[label]
            if old.score + log_prob < best - margin and not is_end:
                break
            # The same label twice in a row needs a blank between.
            acoustic = log_prob + (old.after_blank if label == old.last else old.score - old.prior)
            if (acoustic + old.prior < best - margin and not is_end) or acoustic < NEVER / 2:
                continue
            end = POOL_IS_FULL
            if size < len(pool):
                pool[size] = old
                end = extend(rules, answers, pool, size, label, best - margin - acoustic)
            is_blocked |= end < 0
            work.counts[NEEDS_ROOM] |= end == POOL_IS_FULL
            for index in range(size, end):
                if pool[index].node != DROPPED:
                    place = _absorb(work, size, index, label, acoustic, old.trail)
                    size, best = max(size, place + 1), max(best, acoustic + pool[place].prior)
    work.counts[NEEDS_ROOM] |= size == len(pool)
    return BLOCKED if is_blocked else size


@inline
def _add_step(work: Workspace, previous: int, label: int, place: int) -> int:
    index = work.counts[TRAIL_LENGTH]
    step = work.trail[index]
    step.previous, step.label, step.place = previous, label, place
    work.counts[TRAIL_LENGTH] += 1
    return int64(index)


@inline
def _join_rivals(rules: Rules, answers: Answers, work: Workspace, size: int) -> None:
    """Of hypotheses that differ only in words that no longer matter, drop those that are behind."""
    work.counts[_ROUND] += 1
    for index in range(size):
        one = work.pool[index]
        spelling, rest = int64(one.node) << 32 | one.letters, int64(one.hot_node) << 32 | one.last
        place = _first_with_key(work, mix(mix(answers.state_hash[one.state], spelling), rest), index)
        if place == index:
            continue
        if one.score > work.pool[place].score:  # The winner takes the place that the table knows.
            work.pool[size] = work.pool[place]
            work.pool[place] = one
            work.pool[index] = work.pool[size]
        winner, rival = work.pool[place], work.pool[index]
        if rival.score <= winner.score - rules.rival_margin:
            winner.trail, rival.node = _add_step(work, winner.trail, JOIN, rival.trail), DROPPED
            step = work.trail[winner.trail]
            step.score, step.log_prob = rival.score - winner.score, rival.log_prob - winner.log_prob
            step.acoustic = step.score - (rival.prior - winner.prior)


@inline
def _keep_best(rules: Rules, pool: Records, size: int, beam: Records) -> tuple[int, float]:
    """Copy the best of the pool into the beam, by a histogram of their scores. Return their number and their span."""
    best, worst, alive = 0, -NEVER, 0
    for index in range(size):
        if pool[index].node != DROPPED:
            best = index if not alive or pool[index].score > pool[best].score else best
            worst, alive = min(worst, pool[index].score), alive + 1
    top, last_bin, room = pool[best].score, LANES, 0
    scale = (LANES - 1) / max(top - worst, 1e-9)
    beam[0] = pool[best]
    pool[best].node, count = DROPPED, 1
    if alive > rules.beam:
        bins = stack_lanes()
        for k in range(LANES):
            bins[k] = 0
        for index in range(size):
            if pool[index].node != DROPPED:
                bins[int((top - pool[index].score) * scale)] += 1
        last_bin, room = 0, rules.beam - 1
        while bins[last_bin] < room:
            room, last_bin = room - bins[last_bin], last_bin + 1
    for index in range(size):
        own_bin = int((top - pool[index].score) * scale)
        if pool[index].node != DROPPED and (own_bin < last_bin or (own_bin == last_bin and room > 0)):
            beam[count], count, room = pool[index], count + 1, room - (own_bin == last_bin)
    return count, min(last_bin + 1, LANES - 1) / scale


@inline
def _prune(rules: Rules, answers: Answers, work: Workspace, size: int, frame: int, is_last: bool) -> int:
    """Drop the hopeless from the pool, and put the others' labels on the trail. Return the pool's new size."""
    pool, best, kept, has_new = work.pool, NEVER, 0, False
    for one in pool[:size]:
        one.score = log_add(one.after_blank, one.after_label) + one.prior
        best = max(best, one.score)
    for one in pool[:size]:
        if one.score >= best - rules.margin:
            if one.is_new:
                one.trail, one.is_new, has_new = _add_step(work, one.trail, one.last, frame), False, True
            pool[kept], kept = one, kept + 1
    if has_new and not is_last:
        _join_rivals(rules, answers, work, kept)
    return kept


@kernel
def search(rules: Rules, answers: Answers, work: Workspace, frames: Floats) -> int:
    """Take each utterance as far as it can go without new answers or more room. Return how many are unfinished."""
    hash_new_states(answers)
    unfinished, no_frame = 0, answers.log10_prob[:0]
    for index in range(len(work.utterances)):
        utterance, beam = work.utterances[index], work.beams[index]
        while utterance.row < utterance.stop + utterance.must_end:
            is_last = utterance.row == utterance.stop
            margin = rules.margin - utterance.narrowing
            frame = no_frame if is_last else frames[utterance.row]
            size = _candidates(rules, answers, work, beam[: utterance.count], frame, margin)
            is_trail_full = work.counts[TRAIL_LENGTH] + 2 * len(work.pool) > len(work.trail)
            if size == BLOCKED or work.counts[NEEDS_ROOM] or is_trail_full:
                unfinished += 1
                break
            size = _prune(rules, answers, work, size, utterance.frame, is_last)
            utterance.count, gap = _keep_best(rules, work.pool, size, beam)
            span = gap if utterance.count == rules.beam else margin
            utterance.narrowing = max(rules.margin - span - _WIDENING, 0)
            utterance.row, utterance.frame = utterance.row + 1, utterance.frame + 1
    return unfinished


@kernel
def walk_back(trail: Records, step: int, stops: Ids, steps: Ids) -> int:
    """Write a chain's steps into `steps`, as far as there is room, back to one of the rising `stops`. Count them."""
    count, stop = 0, int64(np.searchsorted(stops, step + 1)) - 1
    while step != NO_STEP:
        while stop >= 0 and stops[stop] > step:
            stop -= 1
        if count < len(steps):
            steps[count] = step
        count += 1
        if stop >= 0 and stops[stop] == step:
            break
        step = int64(trail[step].previous)
    return count
