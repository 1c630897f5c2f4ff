@echo off
rem Stands in for node: runs ticketd's helpers without it, and leaves any other script to it.
if /i "%~nx1"=="bat-notify.mjs" goto helper
if /i "%~nx1"=="bat-terminal.mjs" goto helper
node %*
exit /b %errorlevel%
:helper
"%TICKETD_PYTHON%" -P -m ticketd.agents.bat %*
exit /b %errorlevel%
