package io.binlogrelay.protocol.gtid;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * Sets of numbers as strictly rising arrays {@code start, end, start, end...} with exclusive ends. The arrays are
 * never changed once made.
 */
final class Intervals {
    static final long[] NONE = {};

    /** Says whether a number belongs to a result, given whether it is in each operand. */
    interface Rule {
        boolean keeps(boolean inLeft, boolean inRight);
    }

    private Intervals() {}

    /** Takes {@code start, end} pairs in any order, overlapping or not; sorts the list. */
    static long[] merged(List<long[]> pairs) {
        pairs.sort(Comparator.comparingLong(pair -> pair[0]));
        long[] bounds = new long[2 * pairs.size()];
        int count = 0;
        for (long[] pair : pairs) {
            if (count > 0 && pair[0] <= bounds[count - 1]) {
                bounds[count - 1] = Math.max(bounds[count - 1], pair[1]);
            } else {
                bounds[count++] = pair[0];
                bounds[count++] = pair[1];
            }
        }
        return Arrays.copyOf(bounds, count);
    }

    static long[] combine(long[] left, long[] right, Rule rule) {
        long[] bounds = new long[left.length + right.length];
        int count = 0;
        int l = 0;
        int r = 0;
        while (l < left.length || r < right.length) {
            long at = r == right.length || (l < left.length && left[l] < right[r]) ? left[l] : right[r];
            if (l < left.length && left[l] == at) {
                l++;
            }
            if (r < right.length && right[r] == at) {
                r++;
            }
            // Having passed an odd number of bounds means being inside an interval.
            if (rule.keeps(l % 2 == 1, r % 2 == 1) != (count % 2 == 1)) {
                bounds[count++] = at;
            }
        }
        // Large sets that differ little then share most of their memory.
        if (Arrays.equals(bounds, 0, count, left, 0, left.length)) {
            return left;
        }
        if (Arrays.equals(bounds, 0, count, right, 0, right.length)) {
            return right;
        }
        return Arrays.copyOf(bounds, count);
    }

    static boolean contains(long[] bounds, long number) {
        return boundsUpTo(bounds, number) % 2 == 1;
    }

    static boolean overlaps(long[] bounds, long start, long end) {
        int passed = boundsUpTo(bounds, start);
        return passed % 2 == 1 || (passed < bounds.length && bounds[passed] < end);
    }

    static boolean covers(long[] bounds, long start, long end) {
        int passed = boundsUpTo(bounds, start);
        return passed % 2 == 1 && bounds[passed] >= end;
    }

    private static int boundsUpTo(long[] bounds, long number) {
        int found = Arrays.binarySearch(bounds, number);
        return found >= 0 ? found + 1 : -found - 1;
    }
}
