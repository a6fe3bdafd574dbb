import { ChunkTrees } from "../chunk-trees.js";
import { type Chunk, type Chunks, NONE, UNBINNED } from "../chunks.js";
import { MIN_BLOCK_SIZE } from "./sizes.js";

/** Who a list is for. Memory passes from one list to another only by way of the driver. */
export interface ListKey {
  readonly isSmall: boolean;
  readonly stream: number;
  /** 0 for the default pool. Others are private, as a CUDA graph's is. */
  readonly pool: number;
}

const TREES = 32;
const LAST_TREE_FROM = MIN_BLOCK_SIZE * 2 ** (TREES - 1);

function treeOf(size: number): number {
  return size >= LAST_TREE_FROM ? TREES - 1 : 31 - Math.clz32((size / MIN_BLOCK_SIZE) | 1);
}

/** Free blocks in order of size, and then of address. A tree for each doubling of size keeps the searches short. */
export class FreeList implements ListKey {
  readonly isSmall: boolean;
  readonly stream: number;
  readonly pool: number;
  /** The unmapped parts of its expandable segments, by address. */
  holes: Chunk[] = [];
  private readonly blocks: Chunks;
  private readonly trees: ChunkTrees;
  /** A bit for each tree that has a block. */
  private filled = 0;

  constructor(blocks: Chunks, { isSmall, stream, pool }: ListKey) {
    [this.isSmall, this.stream, this.pool] = [isSmall, stream, pool];
    [this.blocks, this.trees] = [blocks, new ChunkTrees(blocks, TREES)];
  }

  add(block: Chunk): void {
    const tree = treeOf(this.blocks.size(block));
    this.blocks.setState(block, tree);
    if (this.trees.insert(tree, block)) this.filled |= 1 << tree;
  }

  remove(block: Chunk): void {
    const tree = this.blocks.state(block);
    this.blocks.setState(block, UNBINNED);
    if (this.trees.remove(tree, block)) this.filled &= ~(1 << tree);
  }

  firstAtLeast(size: number): Chunk {
    const tree = treeOf(size);
    const block = this.trees.firstAtLeast(tree, size);
    return block === NONE ? this.firstAbove(tree) : block;
  }

  after(block: Chunk): Chunk {
    const tree = this.blocks.state(block);
    const next = this.trees.successor(tree, block);
    return next === NONE ? this.firstAbove(tree) : next;
  }

  get largestSize(): number {
    return this.filled === 0 ? 0 : this.blocks.size(this.trees.last(31 - Math.clz32(this.filled)));
  }

  all(): Chunk[] {
    const found: Chunk[] = [];
    for (let block = this.firstAtLeast(0); block !== NONE; block = this.after(block)) found.push(block);
    return found;
  }

  private firstAbove(tree: number): Chunk {
    const higher = this.filled & (-2 << tree);
    return higher === 0 ? NONE : this.trees.first(31 - Math.clz32(higher & -higher));
  }
}
