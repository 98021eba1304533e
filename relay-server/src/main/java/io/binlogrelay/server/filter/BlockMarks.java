package io.binlogrelay.server.filter;

import java.util.Arrays;

/**
 * Where a transaction can be entered without reading it from its start: the first event that starts in each of its blocks,
 * with its number. Once it is in a plan nothing changes it.
 */
final class BlockMarks {
    private long[] offsets = new long[1];
    private int[] numbers = new int[1];
    private int count = 1;

    BlockMarks(long transactionStart) {
        offsets[0] = transactionStart;
    }

    void add(long offset, int number) {
        if (count == offsets.length) {
            offsets = Arrays.copyOf(offsets, 2 * count);
            numbers = Arrays.copyOf(numbers, 2 * count);
        }
        offsets[count] = offset;
        numbers[count++] = number;
    }

    /** @param offset of a mark */
    int numberAt(long offset) {
        return numbers[Arrays.binarySearch(offsets, 0, count, offset)];
    }

    /** Of the mark in whose block the event starts. */
    long offsetBefore(int number) {
        int found = Arrays.binarySearch(numbers, 0, count, number);
        return offsets[found >= 0 ? found : -found - 2];
    }

    long heapBytes() {
        return (long) (Long.BYTES + Integer.BYTES) * offsets.length;
    }
}
