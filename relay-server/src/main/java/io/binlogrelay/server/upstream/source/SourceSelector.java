package io.binlogrelay.server.upstream.source;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.trysync.TrySync;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Chooses among the source's addresses. The relay stays with its server while that answers and takes writes. Otherwise
 * it goes to the one writable candidate; it never promotes anything. Loop only.
 */
public final class SourceSelector {
    private record Answer(
            Endpoint endpoint,
            @Nullable Source source,
            @Nullable SyncFailure failure) {}

    private final SourceDialer dialer;
    private final BinlogStore store;
    private final Runnable onLogin;
    private @Nullable String passedOver;

    public SourceSelector(SourceDialer dialer, BinlogStore store, Runnable onLogin) {
        this.dialer = dialer;
        this.store = store;
        this.onLogin = onLogin;
    }

    /** @param addresses the one last used comes first */
    public CompletableFuture<Source> choose(List<Endpoint> addresses) {
        if (addresses.size() == 1) {
            return dialer.dial(addresses.get(0), onLogin);
        }
        return ask(addresses.get(0)).thenCompose(first -> {
            Source known = first.source();
            if (known != null && isCurrent(known) && known.facts().isWritable() && !isBehind(known)) {
                return CompletableFuture.completedFuture(known);
            }
            List<CompletableFuture<Answer>> answers = new ArrayList<>();
            answers.add(CompletableFuture.completedFuture(first));
            addresses.stream().skip(1).map(this::ask).forEach(answers::add);
            return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
                    .thenApply(all -> keepOne(
                            answers.stream().map(CompletableFuture::join).toList()));
        });
    }

    /** Why the choice fell on a read-only source although another is writable; null if it did not. */
    @Nullable
    String passedOver() {
        return passedOver;
    }

    private CompletableFuture<Answer> ask(Endpoint endpoint) {
        return dialer.dial(endpoint, onLogin)
                .handle((source, failure) ->
                        new Answer(endpoint, source, failure == null ? null : SyncFailure.of(failure)));
    }

    private Source keepOne(List<Answer> answers) {
        List<Source> reached =
                answers.stream().map(Answer::source).filter(Objects::nonNull).toList();
        // Two addresses may lead to one server, or to two relays of it.
        Map<UUID, Source> writable = new LinkedHashMap<>();
        reached.stream()
                .filter(source -> source.facts().isWritable())
                .forEach(source -> writable.putIfAbsent(source.facts().newest().uuid(), source));
        Source chosen = best(reached, List.copyOf(writable.values()));
        reached.stream()
                .filter(source -> chosen == null || !source.connection().equals(chosen.connection()))
                .forEach(dialer::hangUp);
        if (chosen == null) {
            throw SyncFailure.waiting(
                    writable.isEmpty()
                            ? "no candidate is writable; promote one. " + describe(answers)
                            : "more than one candidate is writable; set read_only on all but one, or choose with"
                                    + " CHANGE REPLICATION SOURCE TO. " + describe(answers));
        }

        return chosen;
    }

    private @Nullable Source best(List<Source> reached, List<Source> writable) {
        Source promoted = writable.size() == 1 ? writable.get(0) : null;
        Source current = reached.stream()
                .filter(this::isCurrent)
                .min(Comparator.comparing(this::isBehind)
                        .thenComparing(source -> !source.facts().isWritable()))
                .orElse(null);
        if (current == null) {
            return promoted;
        }
        if (current.facts().isWritable() || writable.isEmpty()) {
            return current;
        }
        if (promoted == null) {
            passedOver = "more than one candidate is writable; set read_only on all but one";
            return current;
        }
        // A lost primary often comes back read-only. Staying with it would look like an idle source.
        String gap = TrySync.gap(store.view(), promoted.facts());
        passedOver = gap == null ? null : promoted.endpoint() + " is writable, but " + gap;
        return gap == null ? promoted : current;
    }

    private boolean isCurrent(Source source) {
        Generation current = store.view().current();
        return current != null && source.facts().originOf(current) != null;
    }

    /** Such a relay could only be waited for, while another of the same origin may be ahead. */
    private boolean isBehind(Source source) {
        return source.facts().isRelay()
                && !source.facts().executed().containsAll(store.view().executed());
    }

    private static String describe(List<Answer> answers) {
        return answers.stream()
                .map(answer -> {
                    Source source = answer.source();
                    return answer.endpoint() + ": "
                            + (source == null
                                    ? requireNonNull(answer.failure()).reason()
                                    : source.facts().isWritable() ? "writable" : "read-only");
                })
                .collect(Collectors.joining("; "));
    }
}
