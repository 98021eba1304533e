package io.binlogrelay.server.filter;

import java.util.BitSet;

/**
 * What becomes of each event of a transaction, by its number there. Two bits an event let a transaction of any size be
 * decided before its first byte is sent. Once it is in a plan nothing changes it, and any thread may read it.
 */
final class Fates {
    private final BitSet kept = new BitSet();
    private final BitSet edited = new BitSet(0);

    void keep(int number) {
        kept.set(number);
    }

    /** If the event is kept, it is not sent as it is stored. Its type says how it changes. */
    void edit(int number) {
        edited.set(number);
    }

    boolean isKept(int number) {
        return kept.get(number);
    }

    /** The first event from this one on that is kept; -1 if none is. */
    int nextKept(int number) {
        return kept.nextSetBit(number);
    }

    boolean isEdited(int number) {
        return edited.get(number);
    }

    boolean leavesUntouched(int events) {
        return kept.cardinality() == events && edited.isEmpty();
    }

    long heapBytes() {
        return ((long) kept.size() + edited.size()) / Byte.SIZE;
    }
}
