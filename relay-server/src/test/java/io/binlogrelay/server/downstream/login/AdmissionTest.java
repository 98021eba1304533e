package io.binlogrelay.server.downstream.login;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.limits.LoginThrottle;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AdmissionTest {
    private final List<String> heard = new ArrayList<>();
    private final AtomicLong nanos = new AtomicLong();

    @Test
    void turnsComeInOrderOfArrivalAsOthersEnd() {
        Admission admission = new Admission(10, 1, nanos::get);
        List<Admission.Applicant> all =
                Stream.of("a", "b", "gone", "c", "d").map(this::applicant).toList();
        all.forEach(admission::enter);
        admission.leave(all.get(2));
        assertThat(heard).containsExactly("a's turn");
        admission.logIn(all.get(0));
        admission.endTurn(all.get(1));
        assertThat(heard).containsExactly("a's turn", "b's turn", "c's turn");
    }

    @Test
    void onlyALongOverdueLoginIsDisplacedAndItCannotLogInAfterwards() {
        Admission admission = new Admission(1, 1, nanos::get);
        Admission.Applicant slow = applicant("slow");
        admission.enter(slow);
        admission.endTurn(slow);
        assertThat(admission.enter(applicant("early"))).isFalse();
        nanos.addAndGet(Admission.PATIENCE_NANOS);
        assertThat(admission.enter(applicant("late"))).isTrue();
        assertThat(admission.logIn(slow)).isFalse();
        assertThat(heard).containsExactly("slow's turn", "slow displaced", "late's turn");
    }

    @Test
    void refusalsSlowDownToACapAndAreForgotten() {
        LoginThrottle throttle = new LoginThrottle(nanos::get);
        InetAddress address = InetAddress.getLoopbackAddress();
        assertThat(Stream.generate(() -> throttle.failed(address).delayMs())
                        .limit(80)
                        .toList())
                .startsWith(0L, 0L, 0L, 100L, 200L, 400L, 800L, 1600L, 3000L)
                .endsWith(3000L);
        nanos.addAndGet(TimeUnit.MINUTES.toNanos(2));
        assertThat(throttle.failed(address).delayMs()).isZero();
    }

    private Admission.Applicant applicant(String name) {
        return new Admission.Applicant() {
            @Override
            public void turnCame() {
                heard.add(name + "'s turn");
            }

            @Override
            public void displaced() {
                heard.add(name + " displaced");
            }
        };
    }
}
