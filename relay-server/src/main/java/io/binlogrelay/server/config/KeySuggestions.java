package io.binlogrelay.server.config;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;

/** Finds what a mistyped key was meant to be. */
final class KeySuggestions {
    private KeySuggestions() {}

    /** The candidate that is a typing slip away from {@code typed}, or else contains it or is contained in it. */
    static Optional<String> nearest(String typed, Collection<String> candidates) {
        String word = typed.toLowerCase(Locale.ROOT).replace('-', '_');
        int allowedEdits = word.length() < 4 ? 1 : 2;
        Comparator<String> byDistance = Comparator.comparingInt(candidate -> distance(word, candidate));
        return candidates.stream()
                .filter(candidate -> distance(word, candidate) <= allowedEdits
                        || (word.length() >= 4 && (candidate.contains(word) || word.contains(candidate))))
                .min(byDistance);
    }

    /** Levenshtein distance. */
    private static int distance(String from, String to) {
        int[] previous = IntStream.rangeClosed(0, to.length()).toArray();
        for (int i = 0; i < from.length(); i++) {
            int[] current = new int[to.length() + 1];
            current[0] = i + 1;
            for (int j = 0; j < to.length(); j++) {
                int replace = previous[j] + (from.charAt(i) == to.charAt(j) ? 0 : 1);
                current[j + 1] = Math.min(replace, Math.min(previous[j + 1], current[j]) + 1);
            }
            previous = current;
        }
        return previous[to.length()];
    }
}
