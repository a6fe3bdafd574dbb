import { GiB, KiB, MiB } from "../base/units.js";
import type { SettingChoices } from "../model/family.js";

/** A few sentences, and then the operations that show them. */
export interface Part {
  text: string;
  /** Starts again on a fresh allocator with these settings. A lesson's first part has them. */
  settings?: SettingChoices;
  /** Operations that set the scene, and are not told. */
  setup?: string;
  operations?: string;
  /**
   * What the text claims: the pool after the operations, as `name:size` or `.:size` for a free chunk,
   * with `|` between regions and `!name` for a failure. A lesson whose claim is false does not run.
   */
  claim?: string;
  exhibit?: "dump" | "log";
}

export interface Lesson {
  name: string;
  title: string;
  parts: Part[];
}

const PARADOX = "a=256 b=1024 c=512 -b";

export const LESSONS: readonly Lesson[] = [
  {
    name: "rounding",
    title: "Rounding and bins",
    parts: [
      {
        text:
          "Asking a GPU, the device, for memory is slow. So TensorFlow asks once for a large block, the pool, and runs its own malloc " +
          "inside it. The pool may not pass a size called the limit, here 8,192 bytes. It is cut into chunks, each either in use or free.",
        settings: { limit: 8 * KiB },
      },
      {
        text:
          "Free chunks are filed by size in 21 lists called bins. Bin 0 starts at 256 bytes, and each bin starts at twice the size of " +
          "the one before. A request is rounded up to a multiple of 256. It takes the smallest free chunk that holds it, the best fit, " +
          "and a chunk that is much too large is first split in two. Bytes that a request gets but did not ask for are padding.",
        operations: "a=1000",
        claim: "a:1024 .:7168",
      },
      { text: "Even one byte costs a whole chunk of 256.", operations: "b=1", claim: "a:1024 b:256 .:6912" },
      {
        text: "A freed chunk goes to the bin for its size. Bins save time: a search skips every bin whose chunks are all too small.",
        operations: "-a",
        claim: ".:1024 b:256 .:6912",
      },
    ],
  },
  {
    name: "best-fit",
    title: "Best fit",
    parts: [
      {
        text: "A free chunk between used ones is a hole. This pool has holes of 2,048, 1,024 and 1,024 bytes, and a large free end.",
        settings: { limit: 8 * KiB },
        setup: "a=2048 p=256 b=1024 q=256 c=1024 r=256 -a -b -c",
        claim: ".:2048 p:256 .:1024 q:256 .:1024 r:256 .:3328",
      },
      {
        text: "A simple malloc would take the first hole that is large enough. This one takes the smallest, and of two equals the one at the lower address. The next best is the runner-up.",
        operations: "d=1024",
        claim: ".:2048 p:256 d:1024 q:256 .:1024 r:256 .:3328",
      },
      {
        text: "That kept the larger hole whole, for a request that needs it. Best fit is the B and the F of BFC, this allocator's name.",
        operations: "e=2048",
        claim: "e:2048 p:256 d:1024 q:256 .:1024 r:256 .:3328",
      },
    ],
  },
  {
    name: "splitting",
    title: "Splitting and padding",
    parts: [
      {
        text: "A chunk is split only if the spare part would be at least as large as the request. Here are two holes of 2,048 bytes.",
        settings: { limit: 8 * KiB },
        setup: "a=2048 p=256 b=2048 q=3840 -a -b",
        claim: ".:2048 p:256 .:2048 q:3840",
      },
      {
        text: "Half a hole is just small enough to split it.",
        operations: "c=1024",
        claim: "c:1024 .:1024 p:256 .:2048 q:3840",
      },
      {
        text: "One byte more, and the request gets the whole hole. That avoids slivers that nobody could use, but almost half of a chunk can be padding.",
        operations: "d=1025",
        claim: "c:1024 .:1024 p:256 d:2048 q:3840",
      },
      {
        text: "Half of a huge chunk is too much to lose. So there is a second rule, the waste cap: a spare part of 128 MiB or more is always split off. (A KiB is 1,024 bytes, and a MiB is 1,024 KiB.) This pool has 1,024 MiB.",
        settings: { limit: 1024 * MiB },
        operations: "e=896MiB",
        claim: "e:896M .:128M",
      },
    ],
  },
  {
    name: "coalescing",
    title: "Coalescing",
    parts: [
      {
        text: "Splitting alone would grind the pool to dust. So a freed chunk merges with any free neighbour. This is called coalescing, the C of BFC. First, a free with no free neighbour.",
        settings: { limit: 4 * KiB },
        setup: "a=1024 b=1024 c=1024 d=1024",
        operations: "-a -c",
        claim: ".:1024 b:1024 .:1024 d:1024",
      },
      {
        text: "Now b has a free chunk on each side. It merges with the one after it, and then with the one before.",
        operations: "-b",
        claim: ".:3072 d:1024",
      },
      { text: "Once everything is freed, the pool is one chunk again.", operations: "-d", claim: ".:4096" },
    ],
  },
  {
    name: "fragmentation",
    title: "Fragmentation",
    parts: [
      {
        text: "A chunk in use can never move, because the program holds its address. Half of this pool is free, but in two pieces.",
        settings: { limit: 4 * KiB },
        setup: "a=1024 b=1024 c=1024 d=1024 -a -c",
        claim: ".:1024 b:1024 .:1024 d:1024",
      },
      {
        text: "A request needs one piece. Failing although enough is free in total is called fragmentation.",
        operations: "e=2048",
        claim: ".:1024 b:1024 .:1024 d:1024 !e",
      },
      {
        text: "When even the total is too small, it is exhaustion, and no allocator could have done better.",
        operations: "f=3072",
        claim: ".:1024 b:1024 .:1024 d:1024 !f",
      },
      {
        text: "Freeing the one chunk that is in the way cures the first request.",
        operations: "-b g=2048",
        claim: "g:3072 d:1024",
      },
    ],
  },
  {
    name: "growth",
    title: "Growth and regions",
    parts: [
      {
        text: "So far the allocator took its whole limit at once. With growth on, it starts small, and leaves the rest of the device to others. Each block that it gets from the device is a region. The first is 2 MiB, and here the limit is 6.",
        settings: { limit: 6 * MiB, allowGrowth: true, garbageCollection: false },
        operations: "a=1MiB",
        claim: "a:1M .:1M",
      },
      {
        text: "When nothing fits, it adds a region, twice as large as the last.",
        operations: "b=2MiB",
        claim: "a:1M .:1M | b:2M .:2M",
      },
      {
        text: "Chunks never merge across regions. So with all 6 MiB free, a request for 5 fails. One region of 6 MiB would have served it.",
        setup: "-a -b",
        operations: "c=5MiB",
        claim: ".:2M | .:4M !c",
      },
    ],
  },
  {
    name: "collection",
    title: "Garbage collection",
    parts: [
      {
        text: "Here are the same two empty regions. With garbage collection on, the allocator has a last resort: give empty regions back to the device, and ask for one large one. Unlike a language's collector, it never frees or moves anything in use.",
        settings: { limit: 6 * MiB, allowGrowth: true, garbageCollection: true },
        setup: "a=1MiB b=2MiB -a -b",
        operations: "c=5MiB",
        claim: "c:6M",
      },
      {
        text: "A region must be wholly empty. Start again, and leave 64 KiB in use in the larger one. That small chunk pins it. The other region is empty, but its 2 MiB could not hold the request, so the allocator keeps it.",
        settings: { limit: 6 * MiB, allowGrowth: true, garbageCollection: true },
        setup: "a=2MiB pin=64KiB -a",
        operations: "c=5MiB",
        claim: ".:2M | pin:65536 .:4128768 !c",
      },
    ],
  },
  {
    name: "streams",
    title: "Frees across streams",
    parts: [
      {
        text:
          "A GPU works through queues of jobs, called streams, some time after the program asks. Memory freed on one stream may still be read by " +
          "its queued jobs, so another stream must not reuse it yet. With the timing counter on, each free gets the next number, its stamp, and " +
          "stays unmerged. The safe frontier is the number below which all that work is known to be done.",
        settings: { limit: 8 * KiB, timingCounter: true },
        setup: "a=1024 b=1024 c=1024 d=1024",
        operations: "-a -b",
        claim: ".:1024 .:1024 c:1024 d:1024 .:4096",
      },
      {
        text: "A request from another stream names the latest stamp that it may take, its freedBefore. Both of these name stamp 1. The first may take a's old chunk. The second must pass over b's.",
        operations: "e=1024@1 f=1024@1",
        claim: "e:1024 .:1024 c:1024 d:1024 f:1024 .:3072",
      },
      {
        text: "When the frontier passes their stamps, waiting chunks merge, at the start of the next request.",
        operations: "-c frontier:4 g=2048",
        claim: "e:1024 g:2048 d:1024 f:1024 .:3072",
      },
    ],
  },
  {
    name: "more-can-fail",
    title: "Why more memory can fail",
    parts: [
      {
        text: "With a limit of 2,560 bytes, the free end of this pool is smaller than the hole. So d goes to the end, the hole stays whole, and e later fits.",
        settings: { limit: 2560 },
        setup: PARADOX,
        operations: "d=256 -a e=1280",
        claim: "e:1280 c:512 d:256 .:512",
      },
      {
        text: "Now the same operations with 256 bytes more. The end ties with the hole, so d goes to the lower address, and is in e's way.",
        settings: { limit: 2816 },
        setup: PARADOX,
        operations: "d=256 -a e=1280",
        claim: ".:256 d:256 .:768 c:512 .:1024 !e",
      },
      {
        text: "So one limit that works says nothing sure about a larger one. Real jobs show this too, and bfc-sim fit finds every such range.",
      },
    ],
  },
  {
    name: "dump",
    title: "Reading a MemoryDump",
    parts: [
      {
        text: "When a request fails, TensorFlow can write its state to a file, a MemoryDump. This is the dump of the pool below, less its empty bins. Most fields that are 0 are left out.",
        settings: { limit: 4 * KiB },
        setup: "a=1000 b=500 c=700 -b",
        claim: "a:1024 .:512 c:768 .:1792",
        exhibit: "dump",
      },
      {
        text: "Each chunk has its address and size. In use, its bin is -1, and size less requested_size is its padding. Free, it names its bin, and its other fields are left over from an earlier owner, as b's are here.",
      },
      {
        text: "op_name is the operation that asked, step_id the training step, and action_count the chunk's place among all allocations and frees. Only a debug build of TensorFlow writes those, and a list of recent totals called snap_shot. freed_at_count is a stamp.",
      },
      {
        text: "bin_summary counts every chunk under its size, even those in use, which are in no bin. stats counts whole chunks, padding included. fragmentation_metric is the share of free memory outside the largest free chunk: here 512 of 2,304.",
      },
      { text: "A dump has no limit, no failed request and no mark between regions. The log has those." },
    ],
  },
  {
    name: "log",
    title: "Reading an out-of-memory log",
    parts: [
      {
        text: "When a request fails, TensorFlow prints a report. Here is such a failure, and after it the report, less its timestamps, its empty bins and three statistics that are always 0. A real one has thousands of chunk lines.",
        settings: { limit: 4 * KiB },
        setup: "a=1024 b=700 c=1024 d=1280 -a -c",
        operations: "e=1500",
        claim: ".:1024 b:768 .:1024 d:1280 !e",
        exhibit: "log",
      },
      {
        text: 'The report names a bin by its least size, so "Bin (512)" is bin 1. Addresses are hexadecimal: 400 is 1,024. "next" is an internal number for the following chunk, and its twenty-digit value means the end of a region.',
      },
      {
        text: 'Three numbers give the cause. The first line has the request, after "rounded to": 1,536. Near the end are Limit and InUse. Limit less InUse is 2,048, more than the request, so this is not exhaustion.',
      },
      {
        text: '"available bytes" is how far the pool could still grow. If that held the request, the device must have refused. Here it is 0, which leaves fragmentation, and the "Free at" lines show the two holes.',
      },
      {
        text: "The last line draws the pool in 100 marks: * for requested bytes, x for padding and _ for free. One used byte marks a whole cell, so a real bar looks fuller than the pool is. bfc-sim inspect does all this reading for you; try it on examples/unet-oom.log.",
      },
    ],
  },
  {
    name: "two-ends",
    title: "A pool with two ends",
    parts: [
      {
        text:
          "GPUs that work together exchange data through collective buffers, which must lie at the same place in every GPU's pool. " +
          "Ordinary requests differ a little from one GPU to the next, so with one end, where a collective buffer lands depends on them. Here s lands behind a.",
        settings: { limit: 4 * KiB },
        operations: "a=1024 s=512:collective",
        claim: "a:1024 s:512 .:2560",
      },
      {
        text: "So JAX 0.11 fills its pool from both ends: ordinary buffers from the lower, and collective ones from the upper. Between them lies the gap. Now s lands at the top, whatever came before it.",
        settings: { limit: 4 * KiB, rules: "two-ended" },
        operations: "a=1024 s=512:collective",
        claim: "a:1024 .:2560 s:512",
      },
      {
        text: "That has a price, even with no collective buffer. With one end, c takes the best fit, the 1,024 bytes at the top. The hole stays whole, and d fits in it.",
        settings: { limit: 4 * KiB },
        setup: "a=2048 b=1024 -a",
        operations: "c=1024 d=2048",
        claim: "d:2048 b:1024 c:1024",
      },
      {
        text: "With two ends those bytes are the gap, which is kept for last because both ends need it. So c splits the hole, and d fails.",
        settings: { limit: 4 * KiB, rules: "two-ended" },
        setup: "a=2048 b=1024 -a",
        operations: "c=1024 d=2048",
        claim: "c:1024 .:1024 b:1024 .:1024 !d",
      },
      {
        text: "It can also help, since the gap stays in one piece for longer. Later XLA swaps the ends, so that the ordinary one is at the top, where the pool can grow.",
      },
    ],
  },
  {
    name: "pytorch",
    title: "PyTorch's allocator",
    parts: [
      {
        text: "Here is a GPU of 10 GiB. A job frees 5 GiB, and then asks for 1.25 GiB and for 7.5 GiB. BFC has the whole GPU as one pool, so the free memory stays in one piece, and both fit.",
        settings: { limit: 10 * GiB },
        setup: "a=5G -a p=1.25G c=7.5G",
        claim: "p:1280M c:7680M .:1280M",
      },
      {
        text:
          "PyTorch also takes the best fit, splits and merges, and calls its chunks blocks. But it has no pool of its own. It asks the driver for a segment " +
          "whenever no block fits, and keeps it in a cache. All the segments are reserved memory, and the blocks in use are allocated. Here are the same requests.",
        settings: { preset: "torch", limit: 10 * GiB },
        operations: "a=5G -a p=1.25G",
        claim: "p:1280M .:3840M",
      },
      {
        text: "Blocks of two segments never merge, and only a segment that is wholly free can go back. So p pins its segment. The GPU has 8.75 GiB that no tensor uses, and c fails.",
        operations: "c=7.5G",
        claim: "p:1280M .:3840M !c",
      },
      {
        text: "With expandable_segments:True, a segment is a long range of addresses, and memory is mapped into it page by page. The free block at its end can grow, so c fits.",
        settings: { preset: "torch", limit: 10 * GiB, allocConf: "expandable_segments:True" },
        setup: "a=5G -a p=1.25G",
        operations: "c=7.5G",
        claim: "p:1280M c:7680M",
      },
      {
        text: "Neither allocator always wins. Let p come before a is freed. Now it is BFC that fails, as p stands in the middle of its pool.",
        settings: { limit: 10 * GiB },
        setup: "a=5G p=1.25G -a",
        operations: "c=7.5G",
        claim: ".:5120M p:1280M .:3840M !c",
      },
      {
        text: "In PyTorch, p has a segment of its own this time. So the other can go back, and the driver needs no room in one piece.",
        settings: { preset: "torch", limit: 10 * GiB },
        setup: "a=5G p=1.25G -a",
        operations: "c=7.5G",
        claim: "p:1280M | c:7680M",
      },
      {
        text: "An expandable segment gives back its free pages wherever they lie, and leaves a hole of addresses that costs no memory. So only the free parts of pages in use are ever stranded.",
        settings: { preset: "torch", limit: 10 * GiB, allocConf: "expandable_segments:True" },
        setup: "a=5G p=1.25G -a",
        operations: "c=7.5G",
        claim: "p:1280M | c:7680M",
      },
    ],
  },
];
