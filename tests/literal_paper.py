"""Eqs. 4 to 25 of the rethinking paper, one at a time, for one picture and one sentence. Slow on purpose."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()


def refine(w, F, H):
    W_Q, W_K, W_V = np.split(w["refiner.qkv.weight"], 3)
    Q, K, V = F @ W_Q.T, F @ W_K.T, F @ W_V.T  # 4
    heads = []
    for Q_i, K_i, V_i in zip(*(np.split(x, H, axis=1) for x in (Q, K, V)), strict=True):
        heads.append(np.stack([softmax(K_i @ q / np.sqrt(len(q))) @ V_i for q in Q_i]))  # 5
    F_prime = np.concatenate(heads, axis=1) @ w["refiner.merge.weight"].T  # 6
    (W_xq, W_xf), (W_gq, W_gf) = (np.split(half, 2, axis=1) for half in np.split(w["refiner.gated.weight"], 2))
    b_x, b_g = np.split(w["refiner.gated.bias"], 2)
    x = Q @ W_xq.T + F_prime @ W_xf.T + b_x  # 7
    g = sigmoid(Q @ W_gq.T + F_prime @ W_gf.T + b_g)  # 8
    return g * x  # 9


def linear(w, name, x):
    return w[f"decoder.{name}.weight"] @ x + w.get(f"decoder.{name}.bias", 0)


def lstm(w, name, inputs, h, m):
    i, f, g, o = np.split(linear(w, f"{name}.gates", np.concatenate([*inputs, h])), 4)
    m = sigmoid(f) * m + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(m), m


def f_att(w, q, Z):
    scores = [
        linear(w, "attention.score", np.tanh(linear(w, "attention.query", q) + linear(w, "attention.key", z)))[0]
        for z in Z
    ]
    alpha = softmax(np.array(scores))
    return sum(a * z for a, z in zip(alpha, Z, strict=True)), alpha


def confidence(w, h):
    return sigmoid(max(0, linear(w, "judge.0", h)[0]) + w["decoder.judge_bias"])  # 19


def read_standard(w, F, words):
    f_bar = F.mean(axis=0)  # 3
    h1 = m1 = h2 = m2 = c = np.zeros(F.shape[1])
    for word in words[:-1]:
        h1, m1 = lstm(w, "language", [w["words.weight"][word], f_bar, c], h1, m1)  # 11
        a, _ = f_att(w, h1, F)  # 12
        h2, m2 = lstm(w, "rethink", [a, h1], h2, m2)  # 13
        c = h2
        yield softmax(linear(w, "predict.2", c))  # 14


def read_rethinking(w, F, words, H, M, epsilon):
    """For each next word: phi, the steps' maps, p, beta, and the word's term of eq. 25."""
    Z = refine(w, F, H)
    z_bar = Z.mean(axis=0)  # 10
    h1 = m1 = hr = mr = c = np.zeros(Z.shape[1])
    for word, following in zip(words, words[1:], strict=False):  # noqa: RUF007
        h1, m1 = lstm(w, "language", [w["words.weight"][word], z_bar, c], h1, m1)  # 15
        p, h, m, maps, N = [confidence(w, h1)], [hr], [mr], [], 0
        while N < M and not np.prod([1 - p_i for p_i in p]) < epsilon:  # 20
            N += 1
            q = linear(w, "query", np.concatenate([h1, h[N - 1]]))  # 17
            a, alpha = f_att(w, q, Z)  # 18
            h_n, m_n = lstm(w, "rethink", [a, q], h[N - 1], m[N - 1])  # 16
            h, m, maps, p = [*h, h_n], [*m, m_n], [*maps, alpha], [*p, confidence(w, h_n)]
        beta = np.array([p[n] * np.prod([1 - p[i] for i in range(n)]) for n in range(N + 1)])  # 21
        beta = beta / beta.sum()  # 22
        hr = beta[0] * h1 + sum(beta[n] * h[n] for n in range(1, N + 1))  # 23
        mr = beta[0] * m1 + sum(beta[n] * m[n] for n in range(1, N + 1))
        c = hr
        phi = softmax(linear(w, "predict.2", c))
        L = 1e-4 * (N + sum((i + 1) * (1 - p[i]) for i in range(N + 1)))  # 24
        yield phi, maps, p, beta, -np.log(phi[following]) + 0.2 * L  # 25
