-- delete(key, value) deletes the key if it still has that value, and a TTL.

if redis.pcall('GET', ARGV[1]) == ARGV[2] and redis.call('PTTL', ARGV[1]) >= 0 then
  redis.call('DEL', ARGV[1])
end
return {}
