<?php

// The same shop.

function pay(string $how): int
{
    if ($how === 'card') {
        return strlen([]); // card
    }
    return intdiv(1, 0); // cash
}

function refund(): string
{
    return 'refunded'; // never
}

$path = $_SERVER['REQUEST_URI'];
if ($path === '/pay') {
    pay($_POST['how']);
}
if ($path === '/stock') {
    error_log((string) new RuntimeException('no stock for ' . ($_SERVER['HTTP_X_KEY'] ?? ''))); // logged
}
if ($path === '/about') {
    echo '<h1>About</h1><a href=/>Home</a>'; // about
    register_shutdown_function(function () {
        usleep(80000);
        clearstatcache(); // late
    });
    exit;
}
echo '<a href=/about>About</a> <a href=/stock>Stock</a> <form method=post action=/pay>
<button name=how value=card>Card</button> <button name=how value=cash>Cash</button></form>';
