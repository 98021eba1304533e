package io.binlogrelay.protocol;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.ByteBufAllocator;
import org.junit.jupiter.api.Test;

class LeakCheckTest {
    @Test
    void failsOnlyWhenABufferWasDropped() throws InterruptedException {
        ByteBufAllocator.DEFAULT.buffer().release();
        LeakCheck.verify();

        ByteBufAllocator.DEFAULT.buffer().touch("dropped on purpose");
        assertThatThrownBy(LeakCheck::verify).hasMessageContaining("dropped on purpose");
    }
}
