import { Bins } from "../bins.js";
import { type Chunk, type Chunks, NONE } from "../chunks.js";

/** Who a list is for. Memory passes from one list to another only by way of the driver. */
export interface ListKey {
  readonly isSmall: boolean;
  readonly stream: number;
  /** 0 for the default pool. Others are private, as a CUDA graph's is. */
  readonly pool: number;
}

/** Free blocks in order of size and then of address, which is BFC's order too. */
export class FreeList implements ListKey {
  readonly isSmall: boolean;
  readonly stream: number;
  readonly pool: number;
  readonly bins: Bins;
  /** The unmapped parts of its expandable segments, by address. */
  holes: Chunk[] = [];

  constructor(blocks: Chunks, { isSmall, stream, pool }: ListKey) {
    [this.isSmall, this.stream, this.pool] = [isSmall, stream, pool];
    this.bins = new Bins(blocks);
  }

  all(): Chunk[] {
    const found: Chunk[] = [];
    for (let block = this.bins.bestFit(0); block !== NONE; block = this.bins.after(block)) found.push(block);
    return found;
  }
}
