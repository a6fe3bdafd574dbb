/** What a run's files state of its GPU. */
export interface Card {
  /** All of its memory. */
  deviceBytes?: number;
  /** The most that the pool could have had: all but what the driver, the libraries and other processes held. */
  freeForPool?: number;
  /** The major number of its compute capability. */
  capability?: number;
}

/** The same, with the readings from which a replay works out the pool and `freeForPool`. Files do not store those. */
export interface CardReadings extends Card {
  /** The sizes of the regions that the driver refused. */
  refusedSizes?: readonly number[];
  /** The size of the pool early in the trace, to a few digits. */
  poolBytes?: number;
  /** What the driver had free when the recording stopped. */
  freeAtEnd?: number;
}

/** The card that advice is for. Its size may be a guess, from the share of it that a framework takes by default. */
export interface KnownCard extends Card {
  isGuess?: boolean;
}

/** The card's stated figures alone, to spread over other clues. */
export function factsOf({ deviceBytes, freeForPool, capability }: Card): Card {
  return Object.fromEntries(
    Object.entries({ deviceBytes, freeForPool, capability }).filter(([, value]) => value !== undefined),
  );
}

/** Whether more of the card was held elsewhere than a driver and its libraries take; null if nothing tells. */
export function isShared({ deviceBytes, freeForPool }: Card): boolean | null {
  return deviceBytes === undefined || freeForPool === undefined ? null : freeForPool < 0.8 * deviceBytes;
}
