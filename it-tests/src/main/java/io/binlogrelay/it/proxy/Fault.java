package io.binlogrelay.it.proxy;

/** What can happen to a link. */
enum Fault {
    CUT,
    STALL,
    BLACK_HOLE,
    FLIP
}
