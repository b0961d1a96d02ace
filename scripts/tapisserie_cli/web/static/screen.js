// The one object that the table is drawn from, and what follows from it.

/** All that is on show besides the server's `state`, as it is after a move. */
export const AT_REST = {
  secret: null, // a card just drawn or lost, which its owner reads before the hand is hidden
  hint: null,
  review: null, // its seat and progress; then its findings, and which mistake is `shown`
  card: null, // the one to ask for, until a player is chosen
  thought: null, // what a watched policy has weighed, and then played
  isMoving: false, // the move is played, and a pawn may be walking
  picked: null, // what the bar previews: an `action`, a `square` or both, or `isTakeBack`
};

/** At most one of these is open. */
export const NOTHING_OPEN = { hint: null, review: null, page: null };

export const newScreen = (state) => ({
  ...AT_REST,
  state,
  pointed: null, // the square that is described under the board
  page: null, // on a phone: "scores", "log" or "notebook"
  tab: "log", // on a desk: that or "notebook"
  notice: null, // it stays until the person acts
  work: null, // the name of the request that is under way
});

/** A state as the others may see it. Hiding a hand must not wait for the server. */
export function faceDown(scene, state) {
  const isPersonsTurn = state.to_act !== null && !state.policy_to_act;
  return {
    ...state,
    seat: null,
    next_person: isPersonsTurn ? state.to_act : null,
    hand: [],
    notebook: null,
    choices: [],
    targets: [],
    blows: [],
    question: "",
    goal: "",
    effects: scene.squares.map((square) => square.rule),
    log: state.log.map(({ public_text, ...line }) => ({
      ...line,
      is_secret: false,
      text: public_text ?? line.text,
    })),
  };
}

export const mistakeShown = ({ review }) => review?.mistakes?.[review.shown];

/** The table as it stood just before a mistake. */
export const before = (mistake, state) => ({
  ...state,
  ...mistake.table,
  isPast: true,
  moves: mistake.move - 1,
  question: mistake.question,
  verdict: false,
  blows: [],
  log: state.log.filter((line) => line.moves < mistake.move),
});
