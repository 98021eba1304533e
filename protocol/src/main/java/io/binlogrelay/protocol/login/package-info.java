/**
 * The messages of a login, for both sides, in this order: {@code Greeting}, {@code LoginRequest}, maybe {@code
 * AuthSwitch}. {@code AuthPlugin} computes the password proofs.
 */
@NullMarked
package io.binlogrelay.protocol.login;

import org.jspecify.annotations.NullMarked;
