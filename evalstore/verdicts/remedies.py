"""The one command that would settle a verdict. Where no command can, it shows what is at stake."""

from collections.abc import Sequence

from evalstore.store import catalog, entrants, tables
from evalstore.store.session import Session
from evalstore.summaries import rubrics
from evalstore.verdicts import figures, margins, to_rate
from evalstore.verdicts.checks import Margins
from evalstore.verdicts.commands import Remedy, listed
from evalstore.verdicts.duels import Duels
from evalstore.verdicts.finding import CLOSE, TAKE, Finding
from evalstore.verdicts.questions import Question
from evalstore.verdicts.rule import SMALL_RISK, VerdictRule


class Remedies:
    def __init__(
        self, session: Session, question: Question, rule: VerdictRule, finding: Finding
    ) -> None:
        self._session = session
        self._question = question
        self._rule = rule
        self._finding = finding
        self._codes = {note.code for note in finding.why}

    def best(self) -> Remedy | None:
        if self._finding.verdict == TAKE:
            return None
        return (
            self._mend_the_data()
            or self._add_a_rival()
            or self._accept_a_trade_off()
            or self._try_a_judge()
            or self._rate_more()
            or self._accept_a_saving()
            or self._ask_for_choices()
            or self._read_the_items()
            or Remedy.of("see_board", "leaderboard", self._question.board.name)
        )

    def _mend_the_data(self) -> Remedy | None:
        """For a fault that no rating would mend."""
        finding = self._finding
        name = finding.blamed
        if not catalog.settings(self._session)["resamples"]:
            return Remedy.of("settle", "score", "--resamples", 1000)
        if "maybe_shuffled" in self._codes:
            return Remedy.of("ingest_or_remove", "remove", names=["vector-set", str(name)])
        if "finds_no_label" in self._codes:
            return Remedy.of("other_ids", "remove", names=["run", str(name)])
        if "unanswered" in self._codes:
            return self._compared("run_again", "--items")
        if "worse_than_before" in self._codes:
            return self._compared("see_drop", "--items")
        if "holes" in self._codes:
            return to_rate.results(self._session)
        state = finding.ranking.by_entrant.get(name or "", {}).get("state")
        if state in ("absent", "pending", "outdated"):
            return Remedy.of("settle", "score", "--remote")
        if "lacks_queries" in self._codes:
            return Remedy.of("encode_queries", "export", "queries", "queries-to-encode.csv")
        if any(code.startswith("lacks_") for code in self._codes):
            return Remedy.of("encode_articles", "export", "articles", "articles-to-encode.csv")
        if "failed_outputs" in self._codes:
            return self._compared("write_missing", "--items")
        if "scored_on_some" in self._codes and name and finding.ranking.ranked:
            return self._compared("write_missing", "--items", names=[name, finding.ranking.leader])
        if finding.duel and finding.duel.pair.key.sliced_by:
            return self._compared("see_slices", "--by", listed(finding.duel.pair.key.sliced_by))
        return None

    def _add_a_rival(self) -> Remedy | None:
        if "only_one" not in self._codes:
            return None
        has = catalog.contents(self._session)
        is_of_systems = self._question.board.name == "systems"
        if self._finding.duel:
            return self._compared("see_previous")
        if is_of_systems and has.sources:
            return Remedy.of("add_rival", "summarize", "--optimizer", "lead", "--budget", 50)
        if self._question.board.name == "vectors" and (has.titles or has.bodies):
            methods = {built.method for built in entrants.vector_sets(self._session).values()}
            return Remedy.of("add_rival", "embed", "word2vec" if "tfidf" in methods else "tfidf")
        return None

    def _accept_a_trade_off(self) -> Remedy | None:
        """The best guess is ahead on one ranking and behind on another. Only the team can weigh."""
        finding = self._finding
        if finding.is_ahead and finding.is_behind and finding.duels:
            return self._with_margins(finding.duels)
        return None

    def _try_a_judge(self) -> Remedy | None:
        """More ratings would not make a weak metric any better."""
        if not self._codes & {"too_weak", "length_is_best"}:
            return None
        criterion = self._question.criterion
        has = catalog.contents(self._session)
        question = self._session.first("criteria", "question", criterion=criterion)
        can_grade = has.texts and has.sources and (question or rubrics.built_in_name(criterion))
        if can_grade and not self._session.first(tables.graders, criterion=criterion):
            return Remedy.of("price_a_judge", "grade", criterion, "--model", "gpt-4o", "--dry-run")
        return self._compared("see_differences", "--items")

    def _rate_more(self) -> Remedy | None:
        if self._question.board.name == "vectors":
            return to_rate.neighbors(self._session, self._finding)
        return to_rate.summaries(self._session, self._question, self._finding, self._rule.level)

    def _accept_a_saving(self) -> Remedy | None:
        """A cheaper entrant is nearly as good, and lacks only a margin."""
        duels = self._finding.savers_duels
        return self._with_margins(duels) if duels and duels.risks_little(SMALL_RISK) else None

    def _ask_for_choices(self) -> Remedy | None:
        """All is rated. Side by side, people notice differences that a scale hides."""
        finding = self._finding
        if self._question.board.name != "systems" or finding.verdict != CLOSE or finding.is_behind:
            return None
        has_texts = self._session.first(tables.summaries, where="text != ''")
        if catalog.preferred(self._session) or not (has_texts and finding.ranking.by_people):
            return None
        # A choice is always of the better summary, which a fault's name would muddle.
        ranking = finding.ranking
        criteria = [] if ranking.lower_is_better else ["--criteria", listed(ranking.criterion)]
        systems = to_rate.contenders(self._question, finding, self._rule.level)
        return Remedy.of("ask_for_choices", "judge", "preferences", *criteria, *systems)

    def _read_the_items(self) -> Remedy | None:
        # A correlation over pairs of articles is no mean of items.
        if self._finding.ranking.kind == "human_spearman":
            return None
        return self._compared("see_items", "--items")

    def _with_margins(self, duels: Duels) -> Remedy | None:
        """The command that keeps a margin for all that an entrant risks, if it is then taken."""
        question = self._question
        named = margins.in_use(self._session)
        for key, risk in duels.risks().items():
            ranking = question.everything[key]
            margin = figures.rounded_up(risk)
            if margin >= 1 and all(0 <= row["value"] <= 1 for row in ranking.ranked.values()):
                return None
            users = [name for name in named if key in self._resolved({name: 0})]
            name = key.ranking if key.ranking in users or not users else users[0]
            named[name] = max(margin, named.get(name, 0))
        if self._rule.finding(self._resolved(named)).verdict != TAKE:
            return None
        given = listed(*(f"{name}={value:g}" for name, value in named.items()))
        return Remedy.of("accept_margin", "score", "--margin", given)

    def _resolved(self, named: margins.Named) -> Margins:
        question = self._question
        return margins.by_ranking(self._session, question.board, named, list(question.everything))

    def _compared(self, code: str, *options: str, names: Sequence[str] = ()) -> Remedy | None:
        """`compare` on the finding's ranking: by default, of the entrant and its closest rival."""
        duel = self._finding.duel
        if not names and duel:
            names = [duel.pair.key.entrant, duel.rival]
        if not names:
            return None
        key = self._finding.ranking.key
        words = ["compare", "--metric", listed(key.ranking)]
        if len(self._session.counts("entrants", "board", name=list(names))) > 1:
            words += ["--board", key.board]
        return Remedy.of(code, *words, *options, names=names)
